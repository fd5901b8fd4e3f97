package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/oribi-db/oribi/internal/metastore/wire"
)

const (
	defaultPort    = "9083"
	connectTimeout = 20 * time.Second
	callTimeout    = 10 * time.Minute
	// maxEntries bounds a list in a response, such as the names of a table's partitions.
	maxEntries = 10_000_000
)

// Source is a connection to a Metastore. It only reads.
type Source struct {
	calls *wire.MetastoreClient
	conn  net.Conn
	// beforeRequests says that the Metastore is older than get_table_req.
	beforeRequests bool
}

// Dial connects to the first that answers of some URIs, which are written as in hive.metastore.uris.
func Dial(ctx context.Context, uris string) (*Source, error) {
	var failures []error
	for uri := range strings.SplitSeq(uris, ",") {
		parsed, err := url.Parse(strings.TrimSpace(uri))
		if err != nil || parsed.Scheme != "thrift" || parsed.Hostname() == "" {
			return nil, fmt.Errorf("%q is not a Metastore's URI, such as thrift://host:%s", uri, defaultPort)
		}
		dialer := net.Dialer{Timeout: connectTimeout}
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort)))
		if err != nil {
			failures = append(failures, fmt.Errorf("cannot reach the Metastore: %w", err))
			continue
		}
		conf := &thrift.TConfiguration{SocketTimeout: callTimeout, MaxContainerSize: maxEntries, TBinaryStrictRead: new(true)}
		protocol := thrift.NewTBinaryProtocolConf(thrift.NewTBufferedTransport(thrift.NewTSocketFromConnConf(conn, conf), 64<<10), conf)
		return &Source{calls: wire.NewMetastoreClient(thrift.NewTStandardClient(protocol, protocol)), conn: conn}, nil
	}
	return nil, errors.Join(failures...)
}

// Close ends the connection, and any call that is waiting.
func (s *Source) Close() { _ = s.conn.Close() }

func (s *Source) table(ctx context.Context, name name) (*wire.Table, error) {
	if !s.beforeRequests {
		response, err := s.calls.GetTableReq(ctx, &wire.TableRequest{Database: name.database, Name: name.table})
		if err == nil {
			return response.Table, nil
		}
		if refusal, ok := errors.AsType[thrift.TApplicationException](err); !ok || refusal.TypeId() != thrift.UNKNOWN_METHOD {
			return nil, fromSource(err)
		}
		s.beforeRequests = true
	}
	t, err := s.calls.GetTable(ctx, name.database, name.table)
	return t, fromSource(err)
}

// fromSource makes the Metastore's answer a reason to skip one thing. A broken connection ends the import.
func fromSource(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*wire.Failure](err); ok {
		return skip("the Metastore says: %s", failure.Message)
	}
	if missing, ok := errors.AsType[*wire.NotFound](err); ok {
		return skip("the Metastore says: %s", missing.Message)
	}
	if refusal, ok := errors.AsType[thrift.TApplicationException](err); ok {
		return skip("the Metastore says: %v", refusal)
	}
	return fmt.Errorf("cannot read the Metastore: %w", err)
}
