package lookup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/oschwald/maxminddb-golang/v2"
)

// maxMind is a database of networks. Its file is mapped and not read, so it takes little of the heap.
type maxMind struct {
	reader *maxminddb.Reader
	size   int64
	// recent has rows by their place in the file. Many networks share one, and decoding it is slow.
	recent *lru.Cache[uintptr, []byte]
}

// recentRows of a city database, at about 2 KB each, take recentBytes.
const recentRows, recentBytes = 4096, 8 << 20

func openMaxMind(path string, size int64) (Table, error) {
	reader, err := maxminddb.Open(path)
	if err != nil {
		return nil, fmt.Errorf("is not a whole MaxMind database; unpack the download, or fetch it again (%w)", err)
	}
	recent, err := lru.New[uintptr, []byte](recentRows)
	return &maxMind{reader, size, recent}, err
}

// Row has none for a key that is no address, such as a host's name.
func (m *maxMind) Row(key []byte) ([]byte, error) {
	address, _ := netip.ParseAddr(string(key))
	address = address.Unmap()
	if !address.IsValid() || address.Is6() && m.reader.Metadata.IPVersion == 4 {
		return nil, nil
	}
	result := m.reader.Lookup(address)
	if !result.Found() {
		return nil, result.Err()
	}
	if row, ok := m.recent.Get(result.Offset()); ok {
		return row, nil
	}
	var value any // each kind of database has a shape of its own
	if err := result.Decode(&value); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	row := bytes.TrimSpace(text.Bytes())
	m.recent.Add(result.Offset(), row)
	return row, nil
}

func (*maxMind) Columns() []string { return nil }

func (*maxMind) KeyedByHashes() bool { return false }

func (m *maxMind) Size() (file, memory int64) { return m.size, recentBytes }
