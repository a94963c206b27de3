package rig

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// ShopConfig gives a [Source] the tables orders and shop.
const ShopConfig = `
source: {dynamodb: {name: shop}}
entities:
  orders:
    key: {sk: "ORDER#*"}
    columns: [{name: placed, path: item.placed, type: epochSeconds}]
`

// ItemColumns are the columns that [Source.Live] spells, and ChangeColumns those of [Source.History].
var (
	ItemColumns   = []string{"_key", "_item", "id", "id_2", "total", "paid"}
	ChangeColumns = []string{"_id", "_op", "_key", "_item", "_old"}
)

// Source is a DynamoDB table that is written at random, and what its tables should then hold.
type Source struct {
	random *rand.Rand
	keys   int
	items  map[string]item
	// history has each change's columns, by its table's name.
	history map[string][]string
	now     time.Time
	seq     int
}

type item struct {
	json string
	// typed is what id, id_2, total and paid hold.
	typed string
}

// NewSource returns an empty table with room for that many items.
func NewSource(seed uint64, keys int) *Source {
	return &Source{
		random: rand.New(rand.NewPCG(seed, 0)), keys: keys, items: map[string]item{}, history: map[string][]string{},
		now: time.Date(2027, 1, 1, 23, 59, 0, 0, time.UTC),
	}
}

// Config returns [ShopConfig].
func (*Source) Config() string { return ShopConfig }

func key(n int) string {
	return fmt.Sprintf(`{"pk":"USER#%d","sk":"%s"}`, n/3, []string{"PROFILE", "ORDER#1", "ORDER#é"}[n%3])
}

func tableOf(key string) string {
	if strings.Contains(key, "ORDER#") {
		return "orders"
	}
	return "shop"
}

// drifts are what a total may become, with what its column then holds.
var drifts = [][2]string{
	{`"free"`, Null}, {`null`, Null}, {`{"net":1.50}`, Null}, {`0.0000000015`, "0.000000002"}, {`1e40`, Null},
	{`-12345678901234567890123456789.123456789`, "-12345678901234567890123456789.123456789"},
}

func (s *Source) newItem(key string, drift bool) item {
	total := fmt.Sprintf("%d.%02d", s.random.IntN(500), s.random.IntN(100))
	held := Plain(total)
	if drift && s.random.IntN(5) == 0 {
		d := drifts[s.random.IntN(len(drifts))]
		total, held = d[0], d[1]
	}
	id, paid := s.random.IntN(1000), s.random.IntN(2) == 0
	json := fmt.Sprintf(`%s,"ID":%d,"id":"i%d","total":%s,"paid":%t,"placed":%d,"tags":["a",1.10]`,
		strings.TrimSuffix(key, "}"), id, id, total, paid, s.now.Unix())
	if drift && s.random.IntN(10) == 0 { // columns keep coming, and some names are data
		json += fmt.Sprintf(`,"Late %d":"\u0000","2027-01-%02d":1`, s.seq/100, 1+s.random.IntN(28))
	}
	return item{json + "}", fmt.Sprintf("i%d|%d|%s|%t", id, id, held, paid)}
}

// Write makes random writes and deletes, and returns their lines. With drift, types change and attributes appear.
func (s *Source) Write(changes int, drift bool) (lines []string) {
	for range changes {
		s.seq++
		if s.random.IntN(4) == 0 { // so that many changes share a second
			s.now = s.now.Add(time.Second)
		}
		key := key(s.random.IntN(s.keys))
		old, exists := s.items[key]
		change := line.Change{Op: line.Insert, Key: []byte(key), Old: []byte(old.json), Time: record.TimeOf(s.now)}
		change.Seq = strconv.AppendInt(nil, int64(s.seq), 10)
		change.ID = fmt.Appendf(nil, "%016x%016x", s.random.Uint64(), s.random.Uint64())
		if exists && s.random.IntN(3) == 0 {
			change.Op = line.Delete
			delete(s.items, key)
		} else {
			s.items[key] = s.newItem(key, drift)
			change.Item = []byte(s.items[key].json)
			if exists {
				change.Op = line.Update
			}
		}
		lines = append(lines, s.note(change))
	}
	return lines
}

// Export returns a snapshot line for each item, dated five minutes back as a backfill's are.
func (s *Source) Export() (lines []string) {
	s.now = s.now.Add(6 * time.Minute)
	taken := record.TimeOf(s.now.Add(-5 * time.Minute))
	for _, key := range slices.Sorted(maps.Keys(s.items)) {
		id := line.SnapshotID(fmt.Sprint(taken), 0, []byte(key))
		lines = append(lines, s.note(line.Change{
			Op: line.Snapshot, Key: []byte(key), Item: []byte(s.items[key].json), Time: taken, ID: id,
		}))
	}
	return lines
}

func (s *Source) note(c line.Change) string {
	c.Table, c.SeqWidth = []byte("shop"), line.DynamoDBSeqWidth
	row := fmt.Sprintf("%s|%s|%s|%s|%s", c.ID, c.Op, c.Key, cmp.Or(string(c.Item), Null), cmp.Or(string(c.Old), Null))
	name := tableOf(string(c.Key))
	s.history[name] = append(s.history[name], row)
	return string(c.Append(nil))
}

// Live returns the [ItemColumns] of a live table, sorted.
func (s *Source) Live(name string) (rows []string) {
	for key, item := range s.items {
		if tableOf(key) == name {
			rows = append(rows, key+"|"+item.json+"|"+item.typed)
		}
	}
	slices.Sort(rows)
	return rows
}

// History returns the [ChangeColumns] of a live table's history, sorted.
func (s *Source) History(name string) []string { return slices.Sorted(slices.Values(s.history[name])) }
