package collect

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// maxEvents keeps a body of tiny events from taking many times its size in memory.
const maxEvents = 250_000

var senderID = lazy.Regexp(`^[A-Za-z0-9._-]{1,100}$`)

// batch is the events of one request.
type batch struct {
	team, topic string
	events      [][]byte
	bytes       int
	// sender numbers the events from first. It is empty as long as they have no identity.
	sender string
	first  uint64
}

// read takes the events and their identity from a request. It accepts all of them or none.
func (b *batch) read(request *http.Request, options *Options) error {
	body, err := readBody(request, options.MaxBody)
	if err != nil {
		return err
	}
	split := splitJSON
	if kind, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")); kind == FramedType {
		split = splitFramed
	}
	err = split(body, func(event []byte) error {
		if int64(len(event)) > options.MaxEvent {
			return httpd.Refuse(http.StatusRequestEntityTooLarge, "event %d of the batch has %d bytes, and the limit is %d (--max-event)", len(b.events)+1, len(event), options.MaxEvent)
		}
		if len(b.events) == maxEvents {
			return httpd.Refuse(http.StatusRequestEntityTooLarge, "the batch has over %d events: send it in parts", maxEvents)
		}
		b.events, b.bytes = append(b.events, event), b.bytes+len(event)
		return nil
	})
	if err != nil {
		return err
	}
	return b.identify(request.Header)
}

func (b *batch) identify(header http.Header) (err error) {
	sender, sequence, key := header.Get(SenderHeader), header.Get(SequenceHeader), header.Get(keyHeader)
	switch {
	case sender != "" || sequence != "":
		b.sender = b.team + "/" + sender
		if b.first, err = strconv.ParseUint(sequence, 10, 62); err != nil || !senderID().MatchString(sender) {
			return fault.Usage("%s and %s go together: up to 100 letters, digits, ., _ and -, and a whole number from 0", SenderHeader, SequenceHeader)
		}
	case key != "":
		// The events count too, so that a key which is used again loses nothing.
		hash := sha256.New()
		var framed []byte
		hash.Write(AppendFramed(nil, [][]byte{[]byte(key)}))
		for i := range b.events {
			framed = AppendFramed(framed[:0], b.events[i:i+1])
			hash.Write(framed)
		}
		b.sender = fmt.Sprintf("%s/key:%x", b.team, hash.Sum(nil)[:16])
	}
	return nil
}

// readBody returns a body unpacked. The limit holds for it both before and after that.
func readBody(request *http.Request, limit int64) ([]byte, error) {
	encoding := strings.ToLower(request.Header.Get("Content-Encoding"))
	declared := encoding == "gzip" || encoding == "x-gzip"
	if !declared && encoding != "" && encoding != "identity" {
		return nil, httpd.Refuse(http.StatusUnsupportedMediaType, "the Content-Encoding %.40q is not known here: use gzip, or none", encoding)
	}
	if request.ContentLength > limit {
		return nil, httpd.BodyLimit(&http.MaxBytesError{Limit: limit})
	}
	body, err := io.ReadAll(request.Body)
	if refusal := httpd.BodyLimit(err); refusal != nil {
		return nil, refusal
	} else if err != nil {
		return nil, httpd.Refuse(http.StatusRequestTimeout, "the body did not arrive whole: %v", err)
	}
	// A .gz file is often posted as it is. Frames may start with these bytes by chance.
	if !declared && (!bytes.HasPrefix(body, []byte("\x1f\x8b\x08")) || strings.HasPrefix(request.Header.Get("Content-Type"), FramedType)) {
		return body, nil
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(unpacked, limit+1))
	}
	if err != nil {
		return nil, fault.Usage("the body's gzip data is cut short or damaged: %v", err)
	}
	if int64(len(body)) > limit {
		return nil, httpd.Refuse(http.StatusRequestEntityTooLarge, "unpacked, the body is over the limit of %d bytes (--max-body)", limit)
	}
	return body, nil
}
