package orcwriter_test

import (
	"bytes"
	"testing"
)

func TestRowsComeBack(t *testing.T) {
	for _, c := range allCases(t, 40) {
		t.Run(c.name, func(t *testing.T) {
			checkRows(t, write(t, c.options, c.batches...), rowsOf(c.batches...))
		})
	}
}

func TestConcurrencyChangesNoByte(t *testing.T) {
	for seed := range 8 {
		c := randomCase(seed)
		c.options.Concurrency = 1
		alone := write(t, c.options, c.batches...)
		c.options.Concurrency = 4
		if !bytes.Equal(write(t, c.options, c.batches...), alone) {
			t.Errorf("%s: four workers wrote other bytes than one", c.name)
		}
	}
}
