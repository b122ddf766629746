package storage_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/orcsmith/orcsmith/storage"
)

func Example() {
	ctx := context.Background()
	// storage.Open(ctx, "s3://bucket/prefix", storage.Options{}) gives a store on S3.
	store := storage.NewCounter(storage.NewMemory())

	if err := store.PutIfAbsent(ctx, "notes/1", []byte("the first writer wins")); err != nil {
		log.Fatal(err)
	}
	err := store.PutIfAbsent(ctx, "notes/1", []byte("the second is told"))
	fmt.Println(errors.Is(err, storage.ErrExists))

	tail, info, err := storage.Read(ctx, store, "notes/1", storage.Range{Offset: -4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q of %d bytes, after %d requests\n", tail, info.Size, store.Counts().Requests())
	// Output:
	// true
	// "wins" of 21 bytes, after 3 requests
}
