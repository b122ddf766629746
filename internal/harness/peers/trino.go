package peers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// TrinoUnchanging names the one table whose listing Trino caches, as it would be
// told to for files that do not change.
const TrinoUnchanging = "unchanging"

// Trino is a one-node server that listens on loopback. It has two catalogs, hive
// and iceberg, each with an empty schema named lake and with bloom filters on.
// Tables may be at file:// URLs, or at s3:// URLs on a server from [StartMinIO].
type Trino struct {
	// URL is the server's address.
	URL string

	client *http.Client
	*server
}

// TrinoAddition is what a caller adds to the server.
type TrinoAddition struct {
	// Plugins are folders, such as the one that [BuildTrinoPlugin] makes.
	Plugins []string
	// Catalogs holds the properties of each, as NAME=VALUE. See also [TrinoS3].
	Catalogs map[string][]string
	// JVMFlags come after the default ones, and so override them.
	JVMFlags []string
}

// TrinoS3 returns the catalog properties that reach a server from [StartMinIO],
// or none if endpoint is empty. With them, the S3 client looks for nothing else.
func TrinoS3(endpoint string) []string {
	if endpoint == "" {
		return nil
	}
	return []string{
		"hive.s3.endpoint=" + endpoint, "hive.s3.path-style-access=true",
		"hive.s3.aws-access-key=" + MinIOAccessKey, "hive.s3.aws-secret-key=" + MinIOSecretKey,
	}
}

// TrinoNativeS3 is [TrinoS3] for Trino's own S3 file system, in place of Hadoop's.
func TrinoNativeS3(endpoint string) []string {
	return []string{
		"fs.native-s3.enabled=true", "s3.endpoint=" + endpoint, "s3.path-style-access=true", "s3.region=us-east-1",
		"s3.aws-access-key=" + MinIOAccessKey, "s3.aws-secret-key=" + MinIOSecretKey,
	}
}

// TrinoHome returns the folder of an installation's server.
func (in Installation) TrinoHome() string { return filepath.Join(in.Root, "opt", "trino-server") }

// BuildTrinoPlugin builds orcsmith's connector into the folder out. The working
// directory must be within a clone.
func BuildTrinoPlugin(ctx context.Context, out string) error {
	in, err := Find(TrinoServer)
	if err != nil {
		return err
	}
	return in.build(ctx, "trino", "TRINO_HOME="+in.TrinoHome(), out)
}

// StartTrino runs the server that $ORCSMITH_TRINO names, with its state in dir.
// s3Endpoint is a MinIO's URL, or empty. The context limits only the start.
func StartTrino(ctx context.Context, dir, s3Endpoint string, additions ...TrinoAddition) (*Trino, error) {
	in, err := Find(TrinoServer)
	if err != nil {
		return nil, err
	}
	address, err := freeLoopbackAddress()
	if err != nil {
		return nil, err
	}
	home := in.TrinoHome()
	if err := configureTrino(home, dir, address, s3Endpoint, additions); err != nil {
		return nil, fmt.Errorf("configure Trino: %w", err)
	}
	// Trino's own launcher needs Python, and does no more than this.
	flags := []string{
		"-Xmx3G", roomForCode, "-Djdk.attach.allowAttachSelf=true", "-Dconfig=" + filepath.Join("etc", "config.properties"),
		"-Dnode.environment=test", "-Dnode.id=test", "-Dnode.bind-ip=127.0.0.1", "-Dnode.internal-address=127.0.0.1",
	}
	for _, added := range additions {
		flags = append(flags, added.JVMFlags...)
	}
	process := in.Command(context.WithoutCancel(ctx), "java", append(flags, "-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")...)
	process.Dir = dir
	process.Env = append(process.Env, "AWS_EC2_METADATA_DISABLED=true")
	t := &Trino{URL: "http://" + address, client: &http.Client{Transport: &http.Transport{}}}
	if t.server, err = startServer(process); err != nil {
		return nil, fmt.Errorf("start Trino: %w", err)
	}
	if err := t.createSchemas(ctx); err != nil {
		t.Close()
		return nil, fmt.Errorf("start Trino: %w\n%s", err, t.output.Bytes()[max(0, t.output.Len()-4096):])
	}
	return t, nil
}

func configureTrino(home, dir, address, s3Endpoint string, additions []TrinoAddition) error {
	_, port, _ := net.SplitHostPort(address)
	catalog := func(name string, lines ...string) []string {
		return append(append(lines, TrinoS3(s3Endpoint)...), "connector.name="+name, "hive.orc.bloom-filters.enabled=true",
			"hive.metastore.catalog.dir=file://"+filepath.ToSlash(filepath.Join(dir, name)))
	}
	files := map[string][]string{
		"config.properties": {
			"coordinator=true", "node-scheduler.include-coordinator=true", "http-server.http.port=" + port,
			"discovery.uri=http://" + address, "http-server.log.enabled=false", "plugin.dir=plugin",
		},
		"catalog/hive.properties": catalog("hive", "hive.metastore=file", "hive.security=allow-all",
			"hive.file-status-cache-tables=lake."+TrinoUnchanging, "hive.file-status-cache-expire-time=1d"),
		"catalog/iceberg.properties": catalog("iceberg", "iceberg.catalog.type=TESTING_FILE_METASTORE",
			"iceberg.register-table-procedure.enabled=true"),
	}
	plugins := []string{filepath.Join(home, "plugin", "hive"), filepath.Join(home, "plugin", "iceberg")} // loading all takes a minute
	for _, added := range additions {
		plugins = append(plugins, added.Plugins...)
		for name, lines := range added.Catalogs {
			files["catalog/"+name+".properties"] = lines
		}
	}
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "etc", "catalog"), 0o755), os.MkdirAll(filepath.Join(dir, "plugin"), 0o755))
	for name, lines := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "etc", name), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	for _, plugin := range plugins {
		folder, absErr := filepath.Abs(plugin)
		err = errors.Join(err, absErr, os.Symlink(folder, filepath.Join(dir, "plugin", filepath.Base(folder))))
	}
	return err
}

// createSchemas waits until the server runs queries.
func (t *Trino) createSchemas(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for _, statement := range []string{
		"CREATE SCHEMA IF NOT EXISTS hive.lake", "CREATE SCHEMA IF NOT EXISTS iceberg.lake",
		// The node announces its catalogs some seconds later, and only a scan needs that.
		"CREATE TABLE IF NOT EXISTS started AS SELECT 1 AS one", "SELECT * FROM started", "DROP TABLE started",
	} {
		err := t.await(ctx, 250*time.Millisecond, func() error {
			_, err := t.Query(ctx, statement)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// TrinoResult is the answer to a statement.
type TrinoResult struct {
	// Rows hold numbers as json.Number.
	Rows [][]any
	// RowsRead and BytesRead say how much was taken from the tables' files.
	RowsRead, BytesRead int64
}

type trinoPage struct {
	NextURI string
	Data    [][]any
	Error   *struct{ Message string }
	Stats   struct{ ProcessedRows, PhysicalInputBytes int64 }
}

// Query runs one statement, in the schema hive.lake and the time zone UTC.
func (t *Trino) Query(ctx context.Context, statement string) (*TrinoResult, error) {
	statement = strings.TrimSuffix(strings.TrimSpace(statement), ";")
	var result TrinoResult
	page, err := t.fetch(ctx, http.MethodPost, t.URL+"/v1/statement", statement)
	for ; err == nil; page, err = t.fetch(ctx, http.MethodGet, page.NextURI, "") {
		if page.Error != nil {
			return nil, fmt.Errorf("%s, in: %s", page.Error.Message, statement)
		}
		result.Rows = append(result.Rows, page.Data...)
		if page.NextURI == "" {
			result.RowsRead, result.BytesRead = page.Stats.ProcessedRows, page.Stats.PhysicalInputBytes
			return &result, nil
		}
	}
	return nil, err
}

func (t *Trino) fetch(ctx context.Context, method, url, body string) (*trinoPage, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"X-Trino-User": {"test"}, "X-Trino-Catalog": {"hive"}, "X-Trino-Schema": {"lake"},
		"X-Trino-Time-Zone": {"UTC"}, "X-Trino-Client-Capabilities": {"PARAMETRIC_DATETIME"},
	}
	response, err := t.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	var page trinoPage
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	return &page, decoder.Decode(&page)
}

// Close stops the server and waits for it.
func (t *Trino) Close() {
	t.client.CloseIdleConnections()
	t.server.Close()
}
