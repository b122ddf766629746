// Package icebergrest speaks the reading half of Iceberg's REST protocol, scan planning
// included, over the served exports of package iceberg. The server gives it its routes.
package icebergrest

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/export/ddl"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Namespace holds every table.
const Namespace = "default"

// planningProperty makes pyiceberg ask the server for its plans.
const planningProperty = "rest-scan-planning-enabled"

// The classes of error that clients tell apart by more than the status.
var (
	ErrNoNamespace = errors.New("no such namespace")
	// ErrLost means that an export's metadata is missing or damaged.
	ErrLost = fault.Data("the Iceberg metadata is missing or damaged")
)

// Config returns the catalog's settings. A client's own win over these.
func Config(endpoints []string) any {
	return map[string]any{
		"defaults": map[string]string{
			planningProperty: "true",
			// Iceberg Java would otherwise call routes that are not there, and log each failure.
			"token-refresh-enabled": "false", "rest-metrics-reporting-enabled": "false",
		},
		"overrides": map[string]string{},
		"endpoints": endpoints,
	}
}

// Namespaces lists those inside a parent, or the top ones if that is empty.
func Namespaces(parent string) any {
	namespaces := [][]string{}
	if parent == "" {
		namespaces = append(namespaces, []string{Namespace})
	}
	return map[string]any{"namespaces": namespaces}
}

// NamespaceProperties describes the one namespace.
func NamespaceProperties() any {
	return map[string]any{"namespace": []string{Namespace}, "properties": map[string]string{}}
}

// Tables lists the tables of those names.
func Tables(names []string) any {
	identifiers := make([]any, len(names))
	for i, name := range names {
		identifiers[i] = map[string]any{"namespace": []string{Namespace}, "name": name}
	}
	return map[string]any{"identifiers": identifiers}
}

// Load returns the reply that gives a client an export.
func Load(ctx context.Context, store storage.Store, export snapshot.Pin) (any, error) {
	metadata, err := storage.ReadAll(ctx, store, export.Metadata)
	if errors.Is(err, storage.ErrNotFound) || err == nil && !json.Valid(metadata) {
		return nil, ErrLost
	}
	return map[string]any{
		"metadata-location": urlOf(store, export.Metadata), "metadata": json.RawMessage(metadata), "config": map[string]string{},
	}, err
}

func urlOf(store storage.Store, name string) string { return ddl.URL(store.Location()) + "/" + name }

var errorTypes = map[int]string{
	http.StatusBadRequest: "BadRequestException", http.StatusUnauthorized: "NotAuthorizedException",
	http.StatusForbidden: "ForbiddenException", http.StatusNotFound: "NotFoundException",
	http.StatusInternalServerError: "ServiceFailureException",
}

// Failure returns the body of an error. ofTable is set if the request named a table.
func Failure(status int, err error, ofTable bool) any {
	kind, known := errorTypes[status]
	switch {
	case status == http.StatusNotFound && ofTable:
		kind = "NoSuchTableException"
	case errors.Is(err, ErrNoNamespace):
		kind = "NoSuchNamespaceException"
	case !known:
		kind = "RESTException"
	}
	return map[string]any{"error": map[string]any{"message": err.Error(), "type": kind, "code": status}}
}
