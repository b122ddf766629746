package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/zeebo/xxh3"
)

const day = 24 * time.Hour

// Span spells a duration as a flag would, to its two largest units.
func Span(d time.Duration) string {
	units := []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	for i, u := range units {
		if d < u.size {
			continue
		}
		text := fmt.Sprintf("%d%s", d/u.size, u.name)
		if i+1 < len(units) && d%u.size >= units[i+1].size {
			text += fmt.Sprintf("%d%s", d%u.size/units[i+1].size, units[i+1].name)
		}
		return text
	}
	return max(d, 0).Round(time.Millisecond).String()
}

func countOf[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// digest makes the part of an ID that changes when the finding's cause does.
func digest(parts ...any) string {
	var text strings.Builder
	for _, part := range parts {
		fmt.Fprint(&text, part, "\x00")
	}
	return fmt.Sprintf("%012x", xxh3.HashString(text.String())>>16)
}
