//go:build realparts

package realparts

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const shopWithLines = `
source: {dynamodb: {name: shop, partitionKey: pk, sortKey: sk}}
entities:
  customers: {key: {pk: "CUSTOMER#{customer_id}", sk: "PROFILE"}}
  orders: {key: {pk: "CUSTOMER#{customer_id}", sk: "ORDER#{order_id}"}}
unnest:
  order_lines: {from: orders, path: lines}
`

// shopChange is the shop's nth change. Without attributes it is a delete.
func shopChange(n int, pk, sk, attributes string) string {
	key := fmt.Sprintf(`"pk":"%s","sk":"%s"`, pk, sk)
	op, item := "delete", ""
	if attributes != "" {
		op, item = "update", `,"item":{`+key+","+attributes+"}"
	}
	return fmt.Sprintf(`{"op":%q,"table":"shop","key":{%s}%s,"time":%q,"seq":"%040d","id":"%032x"}`+"\n",
		op, key, item, shopOpens.Add(time.Duration(n)*time.Second).Format("2006-01-02T15:04:05.000000Z"), n, n)
}

var shopOpens = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// seededShop makes changes, and knows the orders that they leave.
type seededShop struct {
	dice    *rand.Rand
	changes int
	// skus has each live order's products, as "ORDER INDEX SKU".
	skus map[int][]string
}

func newSeededShop() *seededShop {
	return &seededShop{dice: rand.New(rand.NewPCG(1, 2)), skus: map[int][]string{}}
}

var countries = []string{"DE", "FR", "GB", "JP", "US"}

func (s *seededShop) putCustomer(id int) string {
	s.changes++
	return shopChange(s.changes, fmt.Sprint("CUSTOMER#", id), "PROFILE", fmt.Sprintf(
		`"name":"Customer %d","email":"c%[1]d@example.com","tier":%q,"address":{"country":%q,"city":"City %d"}`,
		id, []string{"free", "plus", "pro"}[s.dice.IntN(3)], countries[s.dice.IntN(len(countries))], s.dice.IntN(500)))
}

// putOrder gives an order of a customer's up to four lines, and any further attributes.
func (s *seededShop) putOrder(customer, id int, further string) string {
	s.changes++
	var lines []string
	s.skus[id] = []string{}
	total := 0
	for index := range s.dice.IntN(5) {
		sku, quantity, cents := fmt.Sprint("SKU-", s.dice.IntN(1000)), 1+s.dice.IntN(3), 100+s.dice.IntN(9900)
		lines = append(lines,
			fmt.Sprintf(`{"sku":%q,"quantity":%d,"price":%d.%02d}`, sku, quantity, cents/100, cents%100))
		s.skus[id] = append(s.skus[id], fmt.Sprint(id, " ", index, " ", sku))
		total += quantity * cents
	}
	placed := shopOpens.Add(time.Duration(s.dice.IntN(365*86400)) * time.Second).Format(time.RFC3339)
	return shopChange(s.changes, fmt.Sprint("CUSTOMER#", customer), fmt.Sprint("ORDER#", id), fmt.Sprintf(
		`"status":%q,"placed":%q,"total":%d.%02d,"lines":[%s]%s`,
		[]string{"open", "paid", "shipped"}[s.dice.IntN(3)], placed, total/100, total%100, strings.Join(lines, ","),
		further))
}

// churn returns changes to some orders: updates, deletes, and now and then a new attribute.
func (s *seededShop) churn(orders, count int) (lines []string) {
	for range count {
		switch id := s.dice.IntN(orders); s.dice.IntN(5) {
		case 0:
			s.changes++
			delete(s.skus, id)
			lines = append(lines, shopChange(s.changes, fmt.Sprint("CUSTOMER#", id%7), fmt.Sprint("ORDER#", id), ""))
		case 1:
			lines = append(lines, s.putOrder(id%7, id, fmt.Sprintf(`,"extra_%c":true`, 'a'+s.changes/400)))
		default:
			lines = append(lines, s.putOrder(id%7, id, ""))
		}
	}
	return lines
}

const (
	orderIDs   = "SELECT order_id FROM orders"
	orderLines = "SELECT concat_ws(' ', order_id, _index, sku) FROM order_lines"
)

// orderIDs and orderLines are what the queries of those names must give.
func (s *seededShop) orderIDs() (ids []string) {
	for id := range s.skus {
		ids = append(ids, fmt.Sprint(id))
	}
	return ids
}

func (s *seededShop) orderLines() []string {
	return slices.Concat(slices.Collect(maps.Values(s.skus))...)
}
