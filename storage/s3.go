package storage

import "errors"

func openS3(path string, _ Options) (Store, error) {
	return nil, errors.New("s3://" + path + ": this build has no S3 store")
}
