package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/users"
)

var anonymous, sharedToken = users.Unlimited(accesslog.Anonymous), users.Unlimited(accesslog.SharedToken)

// authorize finds the user, and checks the route. It looks at no table, so its refusals tell of none.
func (s *Server) authorize(r route, e *exchange) (err error) {
	if e.user, err = s.identify(e.request); err != nil {
		return err
	}
	e.entry.User, e.entry.Team = e.user.Name, e.user.Team
	if r.grant != "" && !e.user.MayUse(r.grant) {
		return httpd.Refuse(http.StatusForbidden, "%s is granted the routes %s, and this needs %s: ask the server's operator for it",
			e.user.Name, strings.Join(e.user.Routes, ", "), r.grant)
	}
	return nil
}

func (s *Server) identify(request *http.Request) (*users.User, error) {
	if s.options.Token == "" && s.options.Users == nil {
		return anonymous, httpd.CheckHost(request)
	}
	token := httpd.Bearer(request)
	given, shared := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.options.Token))
	if token != "" && subtle.ConstantTimeCompare(given[:], shared[:]) == 1 {
		return sharedToken, nil
	}
	if s.options.Users == nil {
		return nil, httpd.Refuse(http.StatusUnauthorized, "send the server's token in the header Authorization: Bearer TOKEN")
	}
	if token != "" {
		list, err := s.userList()
		if err != nil {
			return nil, httpd.Refuse(http.StatusServiceUnavailable, "the server cannot read its users file, so it takes no user's token: its own log says why")
		}
		if user := list.Holder(token); user != nil {
			return user, nil
		}
	}
	return nil, httpd.Refuse(http.StatusUnauthorized, "send a valid token in the header Authorization: Bearer TOKEN")
}

// userList returns the users as they are now, or nil if there is no file. It logs each new fault once.
func (s *Server) userList() (*users.List, error) {
	if s.options.Users == nil {
		return nil, nil
	}
	list, err := s.options.Users.Now()
	reason := ""
	if err != nil {
		reason = err.Error()
	}
	switch before, _ := s.usersFault.Swap(reason).(string); {
	case before == reason:
	case err != nil:
		s.options.Log.Error("refusing every user's token until the users file is mended", "error", err)
	default:
		s.options.Log.Info("the users file is sound again")
	}
	return list, err
}

// warnOfIdleGrants points out a misspelt table, which its user would only be told does not exist.
func (s *Server) warnOfIdleGrants() {
	list, _ := s.userList()
	if list == nil {
		return
	}
	tables := s.all()
	for _, user := range list.Users {
		if user.HasToken && !slices.ContainsFunc(tables, func(t *served) bool { return user.MayRead(t.name) }) {
			s.options.Log.Warn("none of a user's tables is served", "user", user.Name, "tables", strings.Join(user.Tables, ","))
		}
	}
}

func (s *Server) collectAccess(out chan<- prometheus.Metric) {
	send := func(name, help string, err error) {
		value := 0.0
		if err != nil {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	if s.options.Users != nil {
		_, err := s.userList()
		send("orcsmith_users_file_failing", "1 while the users file is missing or damaged.", err)
	}
	if s.options.AccessLog != nil {
		send("orcsmith_access_log_failing", "1 while the access log cannot be written.", s.checkLog())
	}
}
