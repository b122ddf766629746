package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServeAnswersAsPruneDoes(t *testing.T) {
	dir := t.TempDir()
	table, tokenFile := filepath.Join(dir, "calls"), filepath.Join(dir, "token")
	runCLIWithInput(t, "id,note\n1,a\n2,b\n", "rewrite", "-", "--to", table)
	if err := os.WriteFile(tokenFile, []byte("sesame\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	messages, stderr := io.Pipe()
	code := make(chan int)
	go func() {
		code <- run(ctx, []string{"serve", "calls=" + table, "--listen", "127.0.0.1:0", "--token-file", tokenFile}, nil, io.Discard, stderr)
	}()
	line, _ := bufio.NewReader(messages).ReadString('\n')
	messages.Close()
	url, serving := strings.CutPrefix(strings.TrimSpace(line), "Serving 1 table at ")
	if !serving {
		t.Fatal(line)
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/tables/calls/prune", strings.NewReader(`{"where": "id = 2"}`))
	request.Header.Set("Authorization", "Bearer sesame")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	got, _ := io.ReadAll(reply.Body)
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	if want := mustRun(t, "prune", table, "--where", "id = 2", "--json"); squeeze(string(got)) != squeeze(want) {
		t.Errorf("serve gave %s\nand prune %s", got, want)
	}
	if stop(); <-code != exitDone {
		t.Error("stopping the server was a failure")
	}
}

func TestServeRefusesToStart(t *testing.T) {
	empty := t.TempDir()
	mustFail(t, exitUsage, "NAME=", "serve", empty)
	table := t.TempDir()
	runCLIWithInput(t, "id\n1\n", "rewrite", "-", "--to", table)
	mustFail(t, exitUsage, "write NAME="+table, "serve", table)
	mustFail(t, exitUsage, "two tables", "serve", "a="+empty, "a="+empty)
	mustFail(t, exitUsage, "part of a URL", "serve", "a b="+empty)
	mustFail(t, exitUsage, "HOST:PORT", "serve", "a="+empty, "--listen", "8480")
	mustFail(t, exitUsage, "go together", "serve", "a="+empty, "--tls-key", "key.pem")
	mustFail(t, exitUsage, "--token-file", "serve", "a="+empty, "--token-file", filepath.Join(empty, "absent"))
}
