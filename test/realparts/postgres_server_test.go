//go:build realparts

package realparts

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	. "github.com/tailrace-dev/tailrace/test/harness"
)

type postgres struct {
	t         testing.TB
	address   string
	databases int
	// certificate is the server's own, for 127.0.0.1.
	certificate string
}

func startPostgres(t testing.TB) *postgres {
	dir, err := os.MkdirTemp("", "tailrace-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	certificate, key := selfSigned(t, dir)

	programs, err := filepath.EvalSymlinks(tool(t, "postgres"))
	require.NoError(t, err)
	program := func(name string, args ...string) Command {
		cmd := Program(t, filepath.Join(programs, name), args...).In(dir)
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) } // so that it frees its shared memory
		if os.Geteuid() == 0 {                                                   // it refuses to run as root
			const nobody = 65534
			cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
			for _, path := range []string{dir, key} {
				require.NoError(t, os.Chown(path, nobody, nobody))
			}
		}
		return cmd
	}
	program("initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").Must()
	address, port := freeAddress(t)
	serve(t, program("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-l", "--ssl_cert_file="+certificate, "--ssl_key_file="+key).Cmd, address)
	return &postgres{t: t, address: address, certificate: certificate}
}

func selfSigned(t testing.TB, dir string) (certificate, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	key = Write(t, filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
	require.NoError(t, os.Chmod(key, 0o600))
	return Write(t, filepath.Join(dir, "certificate.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), key
}

func (p *postgres) connect(url string) (conn *pgx.Conn) {
	require.Eventually(p.t, func() bool { // it listens before it has started
		var err error
		conn, err = pgx.Connect(p.t.Context(), url)
		return err == nil
	}, time.Minute, 50*time.Millisecond)
	p.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// newDatabase returns the URL of an empty database.
func (p *postgres) newDatabase() string {
	p.databases++
	_, err := p.connect("postgres://test@"+p.address+"/postgres").Exec(p.t.Context(), fmt.Sprint("CREATE DATABASE db", p.databases))
	require.NoError(p.t, err)
	return fmt.Sprint("postgres://test@", p.address, "/db", p.databases)
}

// column returns a query's one column as text.
func column(t testing.TB, conn *pgx.Conn, query string) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), query)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err, query)
	return values
}
