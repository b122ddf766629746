package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/base/wait"
)

// backgroundEvery is how often the server logs its own requests, and so the most that a kill can lose of them.
const backgroundEvery = time.Minute

// use returns the access log's record of a table.
func (e *exchange) use(t *served) *accesslog.Table { return e.entry.Table(t.name, t.store) }

func (e *exchange) noteFilter(tree any) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // It came as JSON.
	e.entry.Filter = strings.TrimSpace(text.String())
}

// needsLog is false for the routes by which an operator learns that the log is failing.
func needsLog(r route) bool { return r.path != httpd.HealthPath && r.path != metricsPath }

// checkLog refuses a request that could leave no record. The refusal's own line tests the log again.
func (s *Server) checkLog() error {
	if s.options.AccessLog != nil && s.options.AccessLog.Failing() {
		return httpd.Refuse(http.StatusServiceUnavailable, "the server cannot write its access log, so it answers nothing: its own log says why")
	}
	return nil
}

// secrets are the tokens that a request could repeat, besides those that show by their shape.
func (s *Server) secrets(e *exchange) []string {
	if e.user == nil || e.user == anonymous { // Its header may be any text, which is no token.
		return []string{s.options.Token}
	}
	return []string{s.options.Token, httpd.Bearer(e.request)}
}

func (s *Server) hide(e *exchange, text string) string {
	return users.HideTokens(text, s.secrets(e)...)
}

// logRequest reports whether the request is on record, or need not be.
func (s *Server) logRequest(e *exchange, status int, err error) bool {
	if s.options.AccessLog == nil {
		return true
	}
	e.meter.Close(&e.entry)
	e.entry.Bytes = e.sent
	e.entry.Finish(status, err)
	return s.appendLine(e.entry.Line(s.secrets(e)...))
}

func (s *Server) appendLine(line []byte) bool {
	err := s.options.AccessLog.Append(line)
	if err != nil {
		s.options.Log.Error("refusing requests until the access log can be written", "error", err, "line", strings.TrimSpace(string(line)))
	}
	return err == nil
}

func (s *Server) logBackgroundOften() {
	for wait.For(s.life, backgroundEvery) == nil {
		s.logBackground()
	}
}

func (s *Server) logBackground() {
	entry := accesslog.Entry{Time: time.Now(), User: accesslog.Server, Route: "background"}
	if s.background.Drain(&entry); s.options.AccessLog != nil && len(entry.Tables) > 0 {
		s.appendLine(entry.Line())
	}
}
