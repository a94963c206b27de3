package generate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/sample"
)

// Model writes an item's attributes other than its key, as the members of a plain JSON object. What it draws from
// lasting is the same in each version of the item, and what it draws from changing is not.
type Model func(lasting, changing *rand.Rand, version int) string

// Workload is a large table in use: its keys are random, and a few of its items take many of the writes. It stores
// only a version for each item that has changed, so it can have any size.
type Workload struct {
	// Now is the time of the last change. It advances by Tick.
	Now  time.Time
	Tick time.Duration

	model  Model
	seed   uint64
	random *rand.Rand
	// versions has each item's version, or deleted, unless that is 0.
	versions       map[int]int
	items, changes int
}

const deleted = -1

// Of a hundred changes, so many are inserts, and as many are deletes. The rest are updates.
const insertPercent = 15

// NewWorkload returns a table that has one item or more already, and takes a hundred changes a second.
func NewWorkload(seed uint64, model Model, items int) *Workload {
	return &Workload{
		Now: time.Now().Add(-time.Hour), Tick: 10 * time.Millisecond,
		model: model, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), versions: map[int]int{}, items: items,
	}
}

// Item returns the key and the present state of the nth item, as plain JSON. The state is empty if it is deleted.
func (w *Workload) Item(n int) (key, item string) {
	stream, version := uint64(n+1)<<24, w.versions[n]
	lasting := rand.New(rand.NewPCG(w.seed, stream))
	key = fmt.Sprintf(`{"pk":"%s"}`, uuid(lasting))
	if version == deleted {
		return key, ""
	}
	changing := rand.New(rand.NewPCG(w.seed, stream+1+uint64(version)))
	return key, key[:len(key)-1] + "," + w.model(lasting, changing, version) + "}"
}

// Next makes one change, with both images.
func (w *Workload) Next() sample.Change {
	w.changes++
	w.Now = w.Now.Add(w.Tick)
	c := sample.Change{
		ID: hexDigits(w.random, 32), Time: w.Now.Truncate(time.Second),
		Seq: fmt.Sprintf("%d0000000%011d", 44_215_845+w.changes, w.random.Int64N(1e11)),
	}
	n, kind := w.skewed(), w.random.IntN(100)
	deletes := kind >= 100-insertPercent
	if deletes {
		n = w.random.IntN(w.items)
	}
	switch {
	case kind < insertPercent:
		c.Op, n = "insert", w.items
		w.items++
	case w.versions[n] == deleted:
		c.Op, w.versions[n] = "insert", 0
	case deletes:
		_, c.Old = w.Item(n)
		c.Op, w.versions[n] = "delete", deleted
	default:
		_, c.Old = w.Item(n)
		c.Op = "update"
		w.versions[n]++
	}
	c.Key, c.Item = w.Item(n)
	return c
}

// skewed picks an item. The first hundredth of them get a fifth of the picks, and the first eighth get half.
func (w *Workload) skewed() int {
	return int(float64(w.items) * math.Pow(w.random.Float64(), 3))
}

// Snapshot returns the nth item, which must not be deleted, as a backfill would bring it now.
func (w *Workload) Snapshot(n int) sample.Change {
	key, item := w.Item(n)
	id := line.SnapshotID(w.Now.String(), 0, []byte(key))
	return sample.Change{ID: string(id), Op: "snapshot", Key: key, Item: item, Time: w.Now}
}

// Line returns a change as the lake has it, for a benchmark that begins there.
func Line(c sample.Change) string {
	change := line.Change{
		Op: line.Operation(c.Op), Table: []byte("orders"), Key: []byte(c.Key), Item: []byte(c.Item), Old: []byte(c.Old),
		Time: record.TimeOf(c.Time), Seq: []byte(c.Seq), SeqWidth: line.DynamoDBSeqWidth, ID: []byte(c.ID),
	}
	return string(change.Append(nil))
}
