package main

import (
	"crypto/tls"
	"net"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// listenFlags are the flags of every command that answers HTTP requests.
type listenFlags struct {
	settings                   *httpd.Settings
	address, certFile, keyFile string
}

// add adds the flags. Work names the requests that --max-concurrent counts.
func (f *listenFlags) add(cmd *cobra.Command, settings *httpd.Settings, address, work string) {
	f.settings, *settings = settings, httpd.Settings{MaxBody: httpd.DefaultMaxBody, Timeout: httpd.DefaultTimeout}
	flags := cmd.Flags()
	flags.StringVar(&f.address, "listen", address, "listen on `ADDR`; port 0 picks a free one")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the PEM certificate in `FILE`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the `FILE` with the certificate's key")
	flags.IntVar(&settings.Concurrency, "max-concurrent", httpd.DefaultConcurrency, "run at most `N` "+work+" at once")
	sizeFlag(cmd, &settings.MaxBody, "max-body", "refuse larger request bodies")
	durationFlag(cmd, &settings.Timeout, "timeout", "stop a request after this long")
}

// prepare gives the settings their log and their certificate.
func (f *listenFlags) prepare(a *app) error {
	f.settings.Log = a.log()
	if (f.certFile == "") != (f.keyFile == "") {
		return fault.Usage("--tls-cert and --tls-key go together")
	}
	if f.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return fault.Usage("--tls-cert or --tls-key: %v", err)
		}
		f.settings.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	return nil
}

// listen opens the address, and says what is being done there.
func (f *listenFlags) listen(a *app, doing string) (net.Listener, error) {
	listener, err := net.Listen("tcp", f.address)
	if err != nil {
		return nil, err
	}
	scheme := "https"
	if f.settings.TLS == nil {
		if scheme = "http"; !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			a.warnf("without --tls-cert, the token and the data cross the network in clear")
		}
	}
	a.notef("%s at %s://%s", doing, scheme, listener.Addr())
	return listener, nil
}
