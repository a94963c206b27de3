package logs

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

type item struct {
	sku, name  string
	qty, cents int
}

type order struct {
	id, customer string
	items        []item
}

func newOrder(dice *rand.Rand, words []string, mostItems int) order {
	o := order{id: fmt.Sprint("o-", dice.IntN(1e7)), customer: fmt.Sprint("c", dice.IntN(1e5))}
	for range 1 + dice.IntN(mostItems) {
		o.items = append(o.items, item{
			sku:   fmt.Sprint("sku-", dice.IntN(1e4)),
			name:  sentence(dice, words, 2),
			qty:   1 + dice.IntN(4),
			cents: 1 + dice.IntN(20_000),
		})
	}
	return o
}

func (o order) String() string {
	var items []string
	for _, i := range o.items {
		one := objectOf("sku", i.sku, "name", i.name, "qty", i.qty, "price", decimal(i.cents, 100))
		items = append(items, one.String())
	}
	customer := objectOf("id", o.customer, "email", o.customer+"@example.com")
	return objectOf("id", o.id, "status", "paid", "customer", customer, "items", listOf(items)).String()
}

func reshape() []Row {
	return []Row{
		reshaping("`jq` step", plainWords, 8,
			`{id, customer: .customer.id, lines: (.items | map(select(.qty > 1) | {sku, total: (.qty * .price)}))}`,
			func(o order) string {
				var lines []string
				for _, i := range o.items {
					if i.qty > 1 {
						lines = append(lines, objectOf("sku", i.sku, "total", decimal(i.qty*i.cents, 100)).String())
					}
				}
				return objectOf("id", o.id, "customer", o.customer, "lines", listOf(lines)).String()
			}),
		reshaping("`jq` step, a line an item†", foreignWords, 30,
			`.id as $order | .items[] | select(.price >= 50) | {$order, label: "\(.sku): \(.name)", qty}`,
			func(o order) string {
				var lines []string
				for _, i := range o.items {
					if i.cents >= 5000 {
						line := objectOf("order", o.id, "label", i.sku+": "+i.name, "qty", i.qty)
						lines = append(lines, line.String())
					}
				}
				return strings.Join(lines, "\n")
			}),
		reshaping("`jq` step, in place†", foreignWords, 5,
			`.units = ([.items[].qty] | add) | .items |= map(select(.qty < 4) | .name) | del(.customer.email)`,
			func(o order) string {
				var names []string
				units := 0
				for _, i := range o.items {
					units += i.qty
					if i.qty < 4 {
						names = append(names, quote(i.name))
					}
				}
				return objectOf("id", o.id, "status", "paid", "customer", objectOf("id", o.customer),
					"items", listOf(names), "units", units).String()
			}),
	}
}

func reshaping(name string, words []string, mostItems int, expression string, want func(order) string) Row {
	return Row{
		Name:   name,
		Mark:   1,
		Config: direct + "steps: [jq: '" + expression + "']",
		Peers:  withFilter(map[Peer]Program{}, nil, expression),
		next: func(dice *rand.Rand) (string, string) {
			o := newOrder(dice, words, mostItems)
			return o.String(), want(o)
		},
	}
}
