package inflate

import "io"

// NewReader returns the content of the DEFLATE stream at the start of source. It reads past the stream's end.
func NewReader(source io.Reader) io.Reader {
	d := new(decoder)
	d.in.source = source
	return &reader{next: d.next}
}

// reader hands out the buffers that next returns.
type reader struct {
	next  func() ([]byte, error)
	ready []byte
	err   error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.ready, r.err = r.next()
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}
