package storage

// SetPartSize lets tests reach multipart uploads with little data.
func SetPartSize(s Store, size int) { s.(*s3).partSize = size }
