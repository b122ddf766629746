package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// startServe runs serve until stop is called, or the test ends.
func startServe(t *testing.T, args ...string) (url string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	messages, stderr := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		defer stderr.Close()
		if code := run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), nil, io.Discard, stderr); code != exitDone {
			t.Errorf("serve exited with %d", code)
		}
	})
	stop = func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	line, _ := bufio.NewReader(messages).ReadString('\n')
	running.Go(func() { _, _ = io.Copy(io.Discard, messages) })
	_, url, serving := strings.Cut(strings.TrimSpace(line), " at ")
	if !serving {
		t.Fatal(line)
	}
	return url, stop
}

// post returns the status and the body. It may be called from any goroutine.
func post(t *testing.T, url, token, body string) (int, string) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

func TestUsersOfAServer(t *testing.T) {
	dir := t.TempDir()
	table, file, log := filepath.Join(dir, "calls"), filepath.Join(dir, "users"), filepath.Join(dir, "access.log")
	runCLIWithInput(t, "id,note\n1,a\n2,b\n", "rewrite", "-", "--to", table)
	mustFail(t, exitUsage, "users add", "serve", "calls="+table, "--users", file)
	mustFail(t, exitUsage, "--users is empty", "serve", "calls="+table, "--users", "")
	mustFail(t, exitUsage, "missing --tables", "users", "add", file, "ana")
	mustFail(t, exitUsage, "unknown route", "users", "add", file, "ana", "--tables", "calls", "--routes", "quer")
	token := mustRun(t, "users", "add", file, "ana", "--team", "fraud", "--tables", "calls, cells")
	mustFail(t, exitConflict, "--replace", "users", "add", file, "ana", "--tables", "*")
	mustRun(t, "users", "add", file, "etl", "--team", "platform", "--no-token")

	url, stop := startServe(t, "calls="+table, "--users", file, "--access-log", log, "--allow-query")
	if status, body := post(t, url+"/v1/tables/calls/query", token, `{"where": "id = 2"}`); status != http.StatusOK || !strings.Contains(body, `"b"`) {
		t.Errorf("got %d %s", status, body)
	}
	mustRun(t, "users", "revoke", file, "ana")
	if status, _ := post(t, url+"/v1/tables/calls/query", token, "{}"); status != http.StatusUnauthorized {
		t.Errorf("a revoked token got %d", status)
	}
	stop()

	kept := mustRun(t, "users", "list", file) + mustRun(t, "users", "list", file, "--json")
	for _, name := range []string{file, log} {
		text, _ := os.ReadFile(name)
		kept += string(text)
	}
	for _, want := range []string{"calls,cells", "revoked 2", `"user":"ana","team":"fraud"`, `"code":401`, `"route":"background"`} {
		if !strings.Contains(kept, want) || strings.Contains(kept, strings.TrimSpace(token)) {
			t.Errorf("want %s and no token in\n%s", want, kept)
		}
	}
}
