package audit_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/maint/vacuum"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/storage"
)

func (k kit) tryRedact(value string) (int, error) {
	ctx := audit.WithReason(k.Context(), "forget "+value)
	return vacuum.Redact(ctx, k.Store, func(text string) string { return strings.ReplaceAll(text, value, "[erased]") })
}

func (k kit) redact(value string) int {
	k.Helper()
	entries, err := k.tryRedact(value)
	k.Must(err)
	return entries
}

func (k kit) wantGone(texts ...string) {
	k.Helper()
	for _, text := range texts {
		if names := k.holding(text); len(names) > 0 {
			k.Fatalf("%q is in %v", text, names)
		}
	}
}

func TestRedactionKeepsTheChainAndTheHead(t *testing.T) {
	k := dueToMerge(t, "alice called bob")
	before := k.sound().Entries
	if entries := k.redact("alice"); entries != 4 {
		t.Errorf("%d entries were redacted", entries)
	}
	once := k.sound(before...).Entries[0].Reason
	// With its salt, a guess at a text could be tested.
	k.wantGone("alice", before[0].Reason.Salt)
	k.redact("bob")
	k.wantGone("bob", once.Salt)
	if twice := k.sound(before...).Entries[0].Reason; once.Text != "[erased] called bob" || twice.Text != "[erased] called [erased]" {
		t.Errorf("the reason became %q and then %q", once.Text, twice.Text)
	}
	if names := k.Names(""); k.redact("bob") != 0 || !slices.Equal(k.Names(""), names) {
		t.Error("a clean trail was changed")
	}
	k.edit(1, func(e *audit.Entry) { e.Reason.Text = "routine" })
	k.wantProblem("entry 1 was edited")
}

func TestRedactionOfArchivesAloneExpiresNothing(t *testing.T) {
	k := newKit(t, "secret", "b")
	k.vacuum()
	k.commit("c")
	if k.redact("secret"); k.Latest().Oldest() != 2 {
		t.Errorf("the oldest snapshot is %d", k.Latest().Oldest())
	}
	k.wantGone("secret")
}

func TestRedactionHidesNoTampering(t *testing.T) {
	for words, tamper := range map[string]func(kit){
		"does not have its own hash": func(k kit) { k.edit(1, func(e *audit.Entry) { e.Reason.Text = "other secret" }) },
		"no later entry vouches": func(k kit) {
			k.edit(1, func(e *audit.Entry) { e.Reason = audit.Text{Text: "other secret", Original: e.Reason.Digest()} })
		},
		"which is no entry": func(k kit) { k.editLines(func(l [][]byte) [][]byte { l[0] = l[0][1:]; return l }) },
	} {
		k := dueToMerge(t, "secret")
		tamper(k)
		k.redact("secret")
		k.wantGone("secret")
		k.wantProblem(words)
	}
}

func TestFaultsOfARedactionLoseNoEntry(t *testing.T) {
	whole := dueToMerge(t, "secret")
	before := whole.sound().Entries
	for _, mode := range faultstore.Modes() {
		for n, struck := 1, true; struck; n++ {
			k := whole.clone()
			faulty := faultstore.At(k.Store, n, mode)
			if _, err := k.on(faulty).tryRedact("secret"); err == nil {
				k.wantGone("secret")
			}
			struck = faulty.Struck()
			k.sound(before...)
			k.redact("secret")
			k.wantGone("secret")
			k.vacuum()
			if k.sound(before...); len(k.Names(snapshot.AuditFolder)) > 3 {
				t.Fatalf("%v at %d leaves %v", mode, n, k.Names(snapshot.AuditFolder))
			}
		}
	}
}

func TestAVacuumBesideARedactionBringsNoTextBack(t *testing.T) {
	whole := dueToMerge(t, "secret")
	before := whole.sound().Entries
	check := func(k kit) { k.wantGone("secret"); k.sound(before...) }
	redact := func(k kit) { k.redact("secret") }
	atEachRequest(whole, func(k kit) { _ = k.tryVacuum() }, redact, check)
	atEachRequest(whole, redact, func(k kit) { k.commit("rival"); k.vacuum() }, check)
}

func TestRivalRedactionsBothHold(t *testing.T) {
	whole := dueToMerge(t, "alice called bob")
	before := whole.sound().Entries
	atEachRequest(whole, func(k kit) { k.redact("alice") }, func(k kit) { k.redact("bob") }, func(k kit) {
		k.sound(before...)
		k.vacuum()
		k.wantGone("alice", "bob")
		k.sound(before...)
	})
}

func TestRedactionRemovesAHalfWrittenArchive(t *testing.T) {
	k := newKit(t, "a")
	upload, err := k.Store.Create(t.Context(), snapshot.AuditFolder+"half")
	k.Must(err)
	defer upload.Abort()
	k.redact("secret")
	k.Must(k.Store.Sweep(t.Context(), func(left storage.Info) bool { t.Errorf("%s is left", left.Name); return false }))
}

func TestAScrubThatNeverSettlesEnds(t *testing.T) {
	k := newKit(t, "a")
	if _, err := vacuum.Redact(t.Context(), k.Store, func(text string) string { return text + "x" }); !errors.Is(err, fault.ErrConflict) {
		t.Error(err)
	}
	k.sound()
}
