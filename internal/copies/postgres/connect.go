package postgres

import (
	"cmp"
	"context"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/boot"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// rdsRoots are Amazon's own authorities for RDS, which no operating system trusts.
//
//go:embed rds-roots.pem
var rdsRoots []byte

// Credentials is a database's secret as RDS writes it.
type Credentials struct {
	Host     string      `json:"host"`
	Port     json.Number `json:"port"`
	Username string      `json:"username"`
	Password string      `json:"password"`
	Database string      `json:"dbname"`
}

// connectTimeout outlasts the waking of a paused Aurora, which can take over 30 seconds.
const connectTimeout = 90 * time.Second

type dialer struct {
	config aws.Config
	roots  func() (*x509.CertPool, error)
}

func newDialer(config aws.Config, authorities string) *dialer {
	return &dialer{config, sync.OnceValues(func() (*x509.CertPool, error) {
		roots, err := x509.SystemCertPool() // RDS Proxy's certificates are public ones
		if err != nil {
			return nil, err
		}
		roots.AppendCertsFromPEM(rdsRoots)
		roots.AppendCertsFromPEM([]byte(authorities))
		return roots, nil
	})}
}

// dial reads the secret each time, which follows its rotation.
func (d *dialer) dial(ctx context.Context) (*pgx.Conn, error) {
	secret, err := boot.Secret(ctx, d.config, wiring.EnvDatabaseSecret)
	if err != nil {
		return nil, err
	}
	config, err := parseSecret(secret)
	if err != nil {
		return nil, err
	}
	if tls := config.TLSConfig; tls != nil && tls.RootCAs == nil {
		if tls.RootCAs, err = d.roots(); err != nil {
			return nil, err
		}
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return nil, fmt.Errorf("%w; put the database's certificate authority in postgres.caFile", err)
	}
	return conn, err
}

// parseSecret returns a connection that verifies the server's certificate and name. Only PGSSLMODE,
// which tailrace run takes from the URL of a local database and no construct sets, relaxes that.
func parseSecret(secret []byte) (*pgx.ConnConfig, error) {
	var c Credentials
	if json.Unmarshal(secret, &c) != nil || c.Username == "" {
		return nil, errors.New("the database's secret is not JSON with a username and a password")
	}
	host := cmp.Or(os.Getenv(wiring.EnvDatabaseHost), c.Host)
	if host == "" {
		return nil, errors.New("the database's secret has no host; set postgres.host")
	}
	address := url.URL{
		Scheme: "postgres",
		User:   url.User(c.Username),
		Path:   "/" + cmp.Or(os.Getenv(wiring.EnvDatabaseName), c.Database, "postgres"),
		RawQuery: url.Values{
			"host":             {host},
			"port":             {cmp.Or(os.Getenv(wiring.EnvDatabasePort), c.Port.String(), "5432")},
			"sslmode":          {cmp.Or(os.Getenv("PGSSLMODE"), "verify-full")},
			"connect_timeout":  {fmt.Sprint(connectTimeout.Seconds())},
			"application_name": {"tailrace"},
			"client_encoding":  {"UTF8"},
		}.Encode(),
	}
	config, err := pgx.ParseConfig(address.String())
	if err != nil {
		return nil, err
	}
	config.Password = c.Password
	// A prepared statement would keep the plan that it got while its table was small.
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	return config, nil
}
