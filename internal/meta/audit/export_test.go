package audit

// Rehash gives an edited entry the hash that fits it.
func (e *Entry) Rehash() { e.Hash = e.sum() }

// Digest is what the chain covers of a text that is not redacted.
func (t Text) Digest() string { return t.digest() }
