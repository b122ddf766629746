package listed

import (
	"fmt"
	"testing"
)

func BenchmarkSpellNumbers(b *testing.B) {
	values := make([]string, 100_000)
	for i := range values {
		values[i] = fmt.Sprintf("07700 %06d", i)
	}
	for b.Loop() {
		if _, err := New([]string{"msisdn"}, values, 44); err != nil {
			b.Fatal(err)
		}
	}
}
