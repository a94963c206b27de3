package rig

import (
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

// OrdersConfig gives [Orders] its tables. It names no column.
const OrdersConfig = `source: {dynamodb: {name: shop, partitionKey: PK, sortKey: SK}}
entities:
  customers: {key: {PK: "CUSTOMER#{customer_id}", SK: PROFILE}}
  orders: {key: {PK: "CUSTOMER#{customer_id}", SK: "ORDER#{order_id}"}}
unnest:
  order_lines: {from: orders, path: lines}
`

// Orders is a shop's table of customers and nested orders. Several programs write to it, each in its own way, and it
// knows what was true at every moment.
type Orders struct {
	// Now is the time of the last change.
	Now time.Time

	random *rand.Rand
	// states has what each order has been, in order. A nil order is a delete.
	states [][]orderState
	seq    int
}

type orderState struct {
	since time.Time
	order *Order
}

// Order is one state of an order. Money is in cents.
type Order struct {
	ID, Customer    int
	Status, Country string
	Placed          time.Time
	Lines           []OrderLine
	// members are those of its item, in JSON.
	members []string
}

// OrderLine is an element of an order's list.
type OrderLine struct {
	SKU             string
	Quantity, Price int
}

// Total is that of its lines.
func (o Order) Total() (cents int) {
	for _, l := range o.Lines {
		cents += l.Quantity * l.Price
	}
	return cents
}

// Segment is that of its customer.
func (o Order) Segment() string { return []string{"retail", "trade", "staff"}[o.Customer%3] }

// Cents spells an amount.
func Cents(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

const customers = 7

// NewOrders returns an empty table with room for that many orders.
func NewOrders(seed uint64, orders int) *Orders {
	return &Orders{
		random: rand.New(rand.NewPCG(seed, 2)), states: make([][]orderState, orders),
		Now: time.Date(2027, 1, 4, 22, 0, 0, 0, time.UTC),
	}
}

// Config returns [OrdersConfig].
func (*Orders) Config() string { return OrdersConfig }

// Write places, changes and deletes orders, and returns the lines. The first call adds the customers too. With drift,
// numbers and times come in other forms, and attributes appear.
func (s *Orders) Write(changes int, drift bool) (lines []string) {
	for id := 0; s.seq < customers; id++ {
		key := fmt.Sprintf(`"PK":"CUSTOMER#%d","SK":"PROFILE"`, id)
		item := fmt.Sprintf(`{%s,"segment":%q,"email":"c%d@example.com"}`, key, Order{Customer: id}.Segment(), id)
		lines = append(lines, s.line(line.Change{Op: line.Insert, Key: []byte("{" + key + "}"), Item: []byte(item)}))
	}
	for range changes {
		s.Now = s.Now.Add(time.Duration(s.random.IntN(3)) * 5 * time.Minute) // a third share their second with the last
		id := s.random.IntN(len(s.states))
		before := s.at(id, s.Now)
		after := s.newOrder(id, drift)
		change := line.Change{Op: line.Insert, Key: []byte("{" + orderKey(id) + "}")}
		if before != nil {
			change.Op, change.Old = line.Update, s.item(before)
			after = []*Order{nil, before, after, after}[s.random.IntN(4)]
		}
		if after == nil {
			change.Op = line.Delete
		} else {
			change.Item = s.item(after)
		}
		if after != before {
			s.states[id] = append(s.states[id], orderState{s.Now, after})
		}
		lines = append(lines, s.line(change))
	}
	return lines
}

// Export returns a snapshot line for each order, dated five minutes back as a backfill's are.
func (s *Orders) Export() (lines []string) {
	s.Now = s.Now.Add(6 * time.Minute)
	for _, order := range s.At(s.Now) {
		key, taken := []byte("{"+orderKey(order.ID)+"}"), record.TimeOf(s.Now.Add(-5*time.Minute))
		change := line.Change{
			Op: line.Snapshot, Table: []byte("shop"), Key: key, Item: s.item(&order), Time: taken,
			ID: line.SnapshotID(fmt.Sprint(taken), 0, key), SeqWidth: line.DynamoDBSeqWidth,
		}
		lines = append(lines, string(change.Append(nil)))
	}
	return lines
}

func (s *Orders) line(c line.Change) string {
	s.seq++
	c.Table, c.Time, c.SeqWidth = []byte("shop"), record.TimeOf(s.Now), line.DynamoDBSeqWidth
	c.Seq, c.ID = strconv.AppendInt(nil, int64(s.seq), 10), fmt.Appendf(nil, "%016x", s.random.Uint64())
	return string(c.Append(nil))
}

func orderKey(id int) string {
	return fmt.Sprintf(`"PK":"CUSTOMER#%d","SK":"ORDER#%d"`, id%customers, id)
}

// item has its members in any order, as DynamoDB does.
func (s *Orders) item(o *Order) []byte {
	members := slices.Clone(o.members)
	s.random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return []byte("{" + strings.Join(members, ",") + "}")
}

func (s *Orders) newOrder(id int, drift bool) *Order {
	o := &Order{
		ID: id, Customer: id % customers, Placed: s.Now.Add(-time.Duration(s.random.IntN(3*24*60)) * time.Minute),
		Status: s.oneOf(true, "placed", "shipped", "returned"), Country: s.oneOf(true, "DE", "JP", "BR"),
	}
	var elements []string
	for range s.random.IntN(4) {
		l := OrderLine{fmt.Sprint("SKU-", s.random.IntN(6)), 1 + s.random.IntN(3), 1 + s.random.IntN(30_000)}
		o.Lines = append(o.Lines, l)
		elements = append(elements, fmt.Sprintf(`{"sku":%q,"quantity":%s,"price":%s%s}`,
			l.SKU, s.oneOf(drift, fmt.Sprint(l.Quantity), fmt.Sprintf(`"%d"`, l.Quantity)), s.money(l.Price, drift),
			s.oneOf(drift, "", `,"gift":{"wrap":true}`)))
	}
	placed := s.oneOf(drift, strconv.Quote(o.Placed.Format(time.RFC3339)),
		strconv.Quote(o.Placed.Format(time.DateTime)),
		strconv.Quote(o.Placed.In(time.FixedZone("", 9*60*60)).Format(time.RFC3339)),
		fmt.Sprint(o.Placed.Unix()), fmt.Sprint(o.Placed.UnixMilli()))
	o.members = []string{
		orderKey(id), fmt.Sprintf(`"status":%q,"revision":%d`, o.Status, s.seq), `"placed_at":` + placed,
		`"total":` + s.money(o.Total(), drift), `"lines":[` + strings.Join(elements, ",") + "]",
		fmt.Sprintf(`"shipping":{"country":%q,"address":{"Straße":"x"%s}}`,
			o.Country, s.oneOf(drift, "", `,"zip":"01234"`)),
	}
	return o
}

// money may come as text, or with the noise of a float.
func (s *Orders) money(cents int, drift bool) string {
	noisy := strconv.FormatFloat(float64(cents)*0.01, 'f', -1, 64)
	return s.oneOf(drift, Cents(cents), noisy, strconv.Quote(Cents(cents)))
}

// oneOf returns any of the choices if they vary, and otherwise the first.
func (s *Orders) oneOf(vary bool, choices ...string) string {
	if !vary {
		return choices[0]
	}
	return choices[s.random.IntN(len(choices))]
}

func (s *Orders) at(id int, moment time.Time) (order *Order) {
	for _, state := range s.states[id] {
		if !state.since.After(moment) {
			order = state.order
		}
	}
	return order
}

// At returns the orders that there were at a moment, once all its changes were made.
func (s *Orders) At(moment time.Time) (orders []Order) {
	for id := range s.states {
		if order := s.at(id, moment); order != nil {
			orders = append(orders, *order)
		}
	}
	return orders
}

// Versions counts the states that orders have had.
func (s *Orders) Versions() (count int) {
	for _, state := range slices.Concat(s.states...) {
		if state.order != nil {
			count++
		}
	}
	return count
}

// LineColumns are the columns that [Orders.Lines] spells.
var LineColumns = []string{"customer_id", "order_id", "_index", "sku", "quantity", "price"}

// Lines returns the [LineColumns] that order_lines should have now, sorted.
func (s *Orders) Lines() (rows []string) {
	for _, o := range s.At(s.Now) {
		for i, l := range o.Lines {
			rows = append(rows, fmt.Sprintf("%d|%d|%d|%s|%d|%s",
				o.Customer, o.ID, i, l.SKU, l.Quantity, Plain(Cents(l.Price))))
		}
	}
	slices.Sort(rows)
	return rows
}

// Revenue adds up some orders' lines by a label, as label|amount, sorted. An order without lines adds a zero, unless
// its label is empty.
func Revenue(orders []Order, label func(Order, OrderLine) string) (rows []string) {
	sums := map[string]int{}
	for _, o := range orders {
		for _, l := range append(slices.Clone(o.Lines), OrderLine{}) {
			sums[label(o, l)] += l.Quantity * l.Price
		}
	}
	delete(sums, "")
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		rows = append(rows, name+"|"+Cents(sums[name]))
	}
	return rows
}
