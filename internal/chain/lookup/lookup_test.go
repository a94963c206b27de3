package lookup_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tailrace-dev/tailrace/internal/chain/lookup"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/test/harness"
)

func rowOf(t *testing.T, table lookup.Table, key string) string {
	t.Helper()
	row, err := table.Row([]byte(key))
	require.NoError(t, err)
	return string(row)
}

func TestAFileAsSpreadsheetsSaveItGivesTheSameRows(t *testing.T) {
	const clean = "id,name,zip\n007,\"Lée, \"\"A\"\"\",02134\nu2,Bo,\n"
	unicodeText, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"id\tname\tzip\r\n007\t\"Lée, \"\"A\"\"\"\t02134\r\nu2\tBo\t\r\n")
	require.NoError(t, err)
	for name, saved := range map[string]string{
		"clean":            clean,
		"Excel's UTF-8":    "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"Macintosh":        strings.ReplaceAll(clean, "\n", "\r"),
		"Unicode text":     unicodeText,
		"semicolons":       "id;name;zip\n007;\"Lée, \"\"A\"\"\";02134\nu2;Bo;",
		"a hint":           "sep=|\r\nid|name|zip\r\n007|\"Lée, \"\"A\"\"\"|02134\r\nu2|Bo\r\n",
		"cells once used":  ",,,\nid,name,zip,\n007,\"Lée, \"\"A\"\"\",02134,\n,,,\nu2,Bo,,\n,,,\n",
		"typed with space": "id, name, zip\n007 , \"Lée, \"\"A\"\"\", 02134\n\nu2, Bo,\n",
		"all in quotes":    "\uFEFF\"id\",\"name\",\"zip\"\n\"007\",\"Lée, \"\"A\"\"\",\"02134\"\n\"u2\",\"Bo\",\"\"",
	} {
		table, err := lookup.Open(harness.Temp(t, "users.csv", saved))
		require.NoError(t, err, name)
		assert.Equal(t, `{"name":"Lée, \"A\"","zip":"02134"}`, rowOf(t, table, "007"), name)
		assert.Equal(t, `{"name":"Bo","zip":""}`, rowOf(t, table, "u2"), name)
		assert.Empty(t, rowOf(t, table, "7"), name)
		assert.Empty(t, rowOf(t, table, "id"), name)
	}
}

func TestTheRowsChooseBetweenTwoSeparatorsInTheHeader(t *testing.T) {
	table, err := lookup.Open(harness.Temp(t, "prices.csv", "id;price, net\na;1,5\nb;2\n"))
	require.NoError(t, err)
	assert.Equal(t, `{"price, net":"1,5"}`, rowOf(t, table, "a"))
}

func TestAFileThatCannotBeTrustedIsRefusedWithItsCause(t *testing.T) {
	var wide strings.Builder
	wide.WriteString("id," + strings.Repeat("n", 1<<20) + "\n")
	for i := range limits.LookupMemory >> 20 {
		fmt.Fprintf(&wide, "%d,x\n", i)
	}
	for want, saved := range map[string]string{
		`has the key "a" at lines 2 and 5`:     "id,n\na,1\nb,\"two\nlines\"\n a,3\n",
		"has no key in the first column":       "id,n\n,1\n",
		"which a spreadsheet has rounded":      "account,n\n1.23457E+11,1\n",
		"more values than columns at line 2":   "id,name\na,Lee, Ann\n",
		"unclosed quote in the row at line 2":  "id,name\na,\"Lee\nb,Bo\n",
		`two columns named "n"`:                "id,n,n \n",
		"no name for column 2":                 "id,,n\n",
		"at least one more":                    "id\na\n",
		"is empty":                             "\uFEFF\r\n",
		"is not UTF-8 at line 2; save it as":   "id,name\na,L\xe9e\n",
		"is a workbook":                        "PK\x03\x04",
		"add a first line such as sep=;":       "id;price,net\na;1,5\n",
		"larger than the limit of 16 MiB":      strings.Repeat("\n", limits.LookupCSV+1),
		"more than the limit of 48 MiB of mem": wide.String(),
	} {
		_, err := lookup.Open(harness.Temp(t, "users.csv", saved))
		assert.ErrorContains(t, err, want)
	}
	_, err := lookup.Open("absent.csv")
	assert.ErrorContains(t, err, "there is no file absent.csv")
}

func TestAnEditedFileIsReadAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.csv")
	for _, plan := range []string{"free", "pro"} {
		require.NoError(t, os.WriteFile(path, []byte("id,plan\na,"+plan), 0o600))
		table, err := lookup.Open(path)
		require.NoError(t, err)
		assert.Equal(t, `{"plan":"`+plan+`"}`, rowOf(t, table, "a"))
	}
}

func database(t *testing.T, version int) []byte {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test", IPVersion: version, IncludeReservedNetworks: true})
	require.NoError(t, err)
	_, network, _ := net.ParseCIDR("192.0.2.0/24")
	require.NoError(t, tree.Insert(network, mmdbtype.Map{
		"owner":    mmdbtype.String("A&B"),
		"asn":      mmdbtype.Uint64(18446744073709551615),
		"location": mmdbtype.Map{"latitude": mmdbtype.Float64(51.5142)},
	}))
	var file bytes.Buffer
	_, err = tree.WriteTo(&file)
	require.NoError(t, err)
	return file.Bytes()
}

func TestAMaxMindDatabaseGivesTheRecordOfAnAddress(t *testing.T) {
	const want = `{"asn":18446744073709551615,"location":{"latitude":51.5142},"owner":"A&B"}`
	for _, version := range []int{4, 6} {
		table, err := lookup.Open(harness.Temp(t, "geo.mmdb", database(t, version)))
		require.NoError(t, err)
		for key, row := range map[string]string{
			"192.0.2.7": want, "192.0.2.8": want, "::ffff:192.0.2.7": want, "198.51.100.1": "", "2001:db8::1": "", "web-1": "",
		} {
			assert.Equal(t, row, rowOf(t, table, key), key)
		}
	}
	whole := database(t, 6)
	_, err := lookup.Open(harness.Temp(t, "geo.mmdb", whole[:len(whole)/2]))
	assert.ErrorContains(t, err, "is not a whole MaxMind database")
	_, err = lookup.Open(harness.Temp(t, "geo.dat", whole))
	assert.ErrorContains(t, err, "end its name in .mmdb")
}
