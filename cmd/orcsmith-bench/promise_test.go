package main

import (
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/promise"
)

func TestPromises(t *testing.T) { promise.Check(t, promise.Commands(newCommand())) }
