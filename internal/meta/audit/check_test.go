package audit_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
)

// mixed has entries 1 to 4 in an archive, and 5 to 9 in snapshots.
func mixed(t *testing.T) kit {
	k := newKit(t, "a", "b", "c", "d", "e")
	k.vacuum()
	k.commit("f", "g", "h")
	k.sound()
	return k
}

func TestAnEditOfAnyMemberIsDetected(t *testing.T) {
	whole := mixed(t)
	for name, change := range map[string]func(*audit.Entry){
		"id":        func(e *audit.Entry) { e.ID = snapshot.NewID() },
		"time":      func(e *audit.Entry) { e.Time = e.Time.Add(time.Nanosecond) },
		"operation": func(e *audit.Entry) { e.Operation = snapshot.Compact },
		"user":      func(e *audit.Entry) { e.User += "2" },
		"host":      func(e *audit.Entry) { e.Host += "2" },
		"boundary":  func(e *audit.Entry) { e.User, e.Host = e.User+e.Host, "" },
		"reason":    func(e *audit.Entry) { e.Reason.Text = "other" },
		"no reason": func(e *audit.Entry) { e.Reason = audit.Text{} },
		"condition": func(e *audit.Entry) { e.Condition.Text = "TRUE" },
		"count":     func(e *audit.Entry) { e.Counts["rows_written"]++ },
		"new count": func(e *audit.Entry) { e.Counts["rows_deleted"] = 0 },
		"voucher":   func(e *audit.Entry) { e.Redactions = []audit.Redaction{{Snapshot: 1}} },
		"lost":      func(e *audit.Entry) { e.Lost = []audit.Span{{First: 1, Last: 1}} },
	} {
		for _, number := range []int64{2, 4, 7, 9} {
			for _, rehash := range []bool{false, true} {
				if rehash && number == 9 {
					continue // Only a noted head shows that.
				}
				t.Run(fmt.Sprint(name, number, rehash), func(t *testing.T) {
					k := whole.clone()
					k.TB = t
					k.edit(number, func(e *audit.Entry) {
						if change(e); rehash {
							e.Rehash()
						}
					})
					words := fmt.Sprintf("entry %d was edited", number)
					k.wantProblem(words)
					if slices.ContainsFunc(k.read().Problems, func(p audit.Problem) bool { return p.First != number }) && name != "lost" {
						t.Errorf("other entries are blamed: %v", k.read().Problems)
					}
					if name != "lost" || number != 9 {
						k.commit("later")
						k.vacuum()
						k.wantProblem(words)
					}
				})
			}
		}
	}
}

func TestTamperingIsNamedAndOutlastsVacuums(t *testing.T) {
	whole := mixed(t)
	strip := func(k kit, number int64, id string) {
		s := k.snapshot(number)
		if s.Audit = nil; id != "" {
			s.ID = id
		}
		k.putSnapshot(s)
	}
	for _, c := range []struct {
		name, now, later string
		tamper           func(kit)
	}{
		{"checksum not mended", "entry 7 cannot be read", "entry 7 is lost", func(k kit) {
			name := snapshot.Object(7)
			k.Must(k.Store.Put(k.Context(), name, bytes.Replace(k.content(name), []byte(`"text":"f"`), []byte(`"text":"x"`), 1)))
		}},
		{"snapshot deleted", "entry 7 was removed", "entry 7 is lost", func(k kit) { k.remove(snapshot.Object(7)) }},
		{"entry stripped", "entry 7 was removed", "", func(k kit) { strip(k, 7, "") }},
		{"newest entry stripped", "entry 9 was removed", "", func(k kit) { strip(k, 9, "") }},
		{"passed off as old", "entry 7 was removed", "", func(k kit) { strip(k, 7, snapshot.NewID()) }},
		{"stripped before an old commit", "entry 9 was removed", "", func(k kit) { k.oldCommit(2); strip(k, 9, "") }},
		{"passed off as old, beside old ones", "entry 9 was removed", "", func(k kit) { k.oldCommit(2); k.commit("i"); strip(k, 9, snapshot.NewID()) }},
		{"snapshots' entries swapped", "entry 7 is out of order", "entry 7 is out of order", func(k kit) {
			a, b := k.snapshot(7), k.snapshot(8)
			a.Audit, b.Audit = b.Audit, a.Audit
			k.putSnapshot(a)
			k.putSnapshot(b)
		}},
		{"entry given to an old commit", "entry 10 was inserted", "", func(k kit) {
			k.oldCommit(1)
			k.commit("i")
			s := k.snapshot(10)
			k.Must(audit.Draft{}.Seal(k.Context(), nil, s, audit.Link{Follows: 9, Previous: audit.Of(k.snapshot(9)).Hash}))
			k.putSnapshot(s)
		}},
		{"archive deleted", "entries 1 to 4 were removed", "", func(k kit) { k.remove(k.Names(snapshot.AuditFolder)[0]) }},
		{"archive deleted before an old vacuum", "entries 1 to 4 were removed", "", func(k kit) {
			k.remove(k.Names(snapshot.AuditFolder)[0])
			k.oldVacuum(8)
		}},
		{"line deleted", "entry 2 was removed", "", func(k kit) { k.editLines(func(l [][]byte) [][]byte { return slices.Delete(l, 1, 2) }) }},
		{"last line deleted", "entry 4 was removed", "", func(k kit) { k.editLines(func(l [][]byte) [][]byte { return l[:3] }) }},
		{"lines swapped", "entry 2 is out of order", "", func(k kit) { k.editLines(func(l [][]byte) [][]byte { l[1], l[2] = l[2], l[1]; return l }) }},
		{"line inserted", "entry 2 was inserted", "", func(k kit) { k.editLines(func(l [][]byte) [][]byte { return slices.Insert(l, 2, l[1]) }) }},
		{"line garbled", "line 2, which is no entry", "", func(k kit) { k.editLines(func(l [][]byte) [][]byte { l[1] = l[1][:40]; return l }) }},
		{"rival copy", "entry 2 differs from its copy", "", func(k kit) {
			name := k.Names(snapshot.AuditFolder)[0]
			other := name[:len(name)-len(".jsonl")-32] + snapshot.NewID() + ".jsonl"
			k.Must(k.Store.Put(k.Context(), other, bytes.Replace(k.content(name), []byte(`"text":"b"`), []byte(`"text":"x"`), 1)))
		}},
		{"forged redaction", "entry 2 was edited: no later entry vouches", "", func(k kit) {
			k.edit(2, func(e *audit.Entry) { e.Reason = audit.Text{Text: "x", Salt: "1", Original: e.Reason.Digest(), By: 8} })
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			k := whole.clone()
			k.TB = t
			c.tamper(k)
			k.wantProblem(c.now)
			for range 6 {
				k.commit("later")
				k.vacuum()
			}
			if c.later == "" {
				c.later = c.now
			}
			k.wantProblem(c.later)
		})
	}
}

func TestOnlyANotedHeadShowsARebuiltChain(t *testing.T) {
	k := mixed(t)
	head := k.read().Head
	problems := func() []audit.Problem {
		trail, err := audit.Read(t.Context(), k.Store, audit.Options{Head: head})
		k.Must(err)
		return trail.Problems
	}
	k.commit("later")
	if got := problems(); len(got) > 0 {
		t.Fatal(got)
	}
	previous := k.read().Entries[0].Hash
	for number := int64(2); number <= 10; number++ {
		k.edit(number, func(e *audit.Entry) {
			e.User, e.Previous = "nobody", previous
			e.Rehash()
			previous = e.Hash
		})
	}
	if k.sound(); len(problems()) != 1 {
		t.Errorf("got %v", problems())
	}
}

func TestTheNewestSnapshotIsMissed(t *testing.T) {
	k := mixed(t)
	k.remove(snapshot.Object(9))
	k.wantProblem("entry 9 was removed")
}

func TestOlderReleasesAreNotTampering(t *testing.T) {
	for seed := range uint64(150) {
		rng, k := rand.New(rand.NewPCG(seed, 21)), newKit(t)
		k.oldCommit(1 + rng.IntN(3))
		lossy := seed%2 == 0
		for range 14 {
			switch step := rng.IntN(7); {
			case step < 3:
				k.commit("new")
			case step < 5:
				k.oldCommit(1 + rng.IntN(3))
			case step == 5 || !lossy:
				k.vacuum()
			default:
				latest := k.Latest()
				k.oldVacuum(latest.Oldest() + rng.Int64N(latest.Number-latest.Oldest()+1))
			}
			if trail := k.sound(); !lossy && len(trail.Lost) > 0 || trail.Unrecorded == 0 && len(trail.Lost) == 0 {
				t.Fatalf("seed %d: %+v", seed, trail)
			}
		}
	}
}

func TestCommitCostStaysFlat(t *testing.T) {
	k := newKit(t, "first")
	cost := func() (requests, bytes int) {
		counting := faultstore.At(k.Store, 0, faultstore.None)
		k.on(counting).commit("reason")
		return len(counting.Ops()), len(k.Latest().Audit)
	}
	requests, size := cost()
	for i := range 300 {
		if k.commit("more"); i%10 == 0 {
			k.vacuum()
		}
	}
	// Two numbers have more digits, and a time may have fewer.
	if r, s := cost(); r != requests || s > size+16 {
		t.Errorf("a commit took %d requests and %d bytes, and now %d and %d", requests, size, r, s)
	}
	k.oldCommit(40)
	if r, _ := cost(); r > requests+40+16 {
		t.Errorf("the first commit after 40 old ones took %d requests", r)
	}
	if r, _ := cost(); r != requests {
		t.Errorf("the second took %d requests, not %d", r, requests)
	}
	t.Logf("%d requests, %d bytes", requests, size)
}
