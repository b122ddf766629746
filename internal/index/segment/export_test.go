package segment

import "github.com/orcsmith/orcsmith/internal/layout"

// EncodeHead lets a test write a segment again with its blocks moved.
func (s *Segment) EncodeHead(def *layout.Definition) []byte { return s.encodeHead(def) }
