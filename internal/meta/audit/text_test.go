package audit

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestACutLeavesNoPartOfAValue(t *testing.T) {
	for _, value := range []string{"447700900123", "'447700900123'", "'0770 090 0123'", "'Zoë, Ünal'"} {
		for pad := range 20 {
			start := strings.Repeat("c", pad+1) + " IN ("
			got := newText(start + strings.Repeat(value+", ", 400) + ")").Text
			rest := strings.NewReplacer(start, "", value, "", ",", "", " ", "").Replace(got)
			if len(got) < MaxText-40 || len(got) > MaxText+10 || !utf8.ValidString(got) || rest != "[cut]" {
				t.Fatalf("%d bytes, which end in %q", len(got), got[len(got)-40:])
			}
		}
	}
	if got := newText(strings.Repeat("7", 3*MaxText)).Text; got != "[cut]" {
		t.Errorf("got %.40q", got)
	}
}

// Stored trails depend on this, and docs/format-table.md gives the recipe.
func TestTheHashNeverChanges(t *testing.T) {
	e := Entry{
		Snapshot: 3, ID: "id", Time: time.Date(2026, 3, 2, 10, 0, 0, 5e8, time.UTC), Operation: "delete", User: "zoë", Host: "h",
		Reason: Text{Text: "why", Salt: "s"}, Counts: map[string]int64{"b": 2, "a": 1},
		Redactions: []Redaction{{1, "f", "t"}}, Link: Link{2, "p", []Span{{1, 1}}},
	}
	if got := e.sum(); got != "7048c5ece8f1ecface2f8d5dfb38374077261f4868d9f8aa6fbac3bd974dea8b" {
		t.Errorf("got %s", got)
	}
	if got := marked("0123456789abcdef01234567"); got != "0123456789abcdef01234567ec38e0af" {
		t.Errorf("got %s", got)
	}
}
