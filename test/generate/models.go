package generate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// Orders is a shop's orders, of 0.3 to 2 KB. An update moves an order on, and leaves its lines as they are.
func Orders(lasting, changing *rand.Rand, version int) string {
	created := moment(lasting)
	var lines []string
	total := 0
	for range 1 + min(int(lasting.ExpFloat64()*3.2), 15) {
		product := rand.New(rand.NewPCG(uint64(zipf(lasting, 200_000)), 0))
		quantity, cents := 1+zipf(lasting, 4), 99+100*product.IntN(200)
		total += quantity * cents
		lines = append(lines, fmt.Sprintf(`{"sku":"%s","title":"%s","quantity":%d,"price":%s}`,
			strings.ToUpper(token(product, 10)), words(product, 2+product.IntN(4)), quantity, money(cents)))
	}
	status := []string{"placed", "paid", "packed", "shipped", "delivered"}[(lasting.IntN(5)+version)%5]
	item := fmt.Sprintf(`"customerId":"%s","email":"%s","status":"%s","version":%d,"createdAt":"%s",`+
		`"updatedAt":"%s","currency":"%s","total":%s,"lines":[%s]`,
		uuid(lasting), email(lasting), status, version+1, created.Format(milliseconds),
		later(created, changing, version).Format(milliseconds), pick(lasting, "USD", "USD", "EUR", "GBP"),
		money(total), strings.Join(lines, ","))
	if lasting.IntN(5) > 0 {
		item += fmt.Sprintf(`,"shipping":{"name":"%s %s","street":"%d %s %s","city":"%s","postcode":"%05d",`+
			`"country":"%s"}`, name(lasting), name(lasting), 1+lasting.IntN(900), name(lasting),
			pick(lasting, "Street", "Road", "Avenue", "Lane"), name(lasting), lasting.IntN(1e5),
			pick(lasting, "US", "US", "US", "DE", "FR", "GB", "NL", "SE"))
	}
	payment := fmt.Sprintf(`,"payment":{"id":"pi_%s","brand":"%s","last4":"%04d"}`,
		token(lasting, 24), pick(lasting, "visa", "visa", "mastercard", "amex"), lasting.IntN(1e4))
	if lasting.IntN(6) == 0 {
		item += `,"note":"` + words(lasting, 4+lasting.IntN(20)) + `"`
	}
	if status != "placed" {
		item += payment
	}
	if status == "shipped" || status == "delivered" {
		item += fmt.Sprintf(`,"tracking":"1Z%016d"`, lasting.Int64N(1e16))
	}
	return item
}

// Tickets is a help desk's tickets, of 0.3 to 2 KB and mostly prose. An update adds a message, and an item keeps only
// its last few. This model is held out: tune nothing on it.
func Tickets(lasting, changing *rand.Rand, version int) string {
	created, thread, earlier := moment(lasting), lasting.Uint64(), lasting.IntN(3)
	var messages []string
	for n := max(earlier+version-3, 0); n <= earlier+version; n++ {
		message := rand.New(rand.NewPCG(thread, uint64(n)))
		messages = append(messages, fmt.Sprintf(`{"id":"msg_%s","at":%d,"author":{"id":%d,"role":"%s"},"text":"%s"}`,
			token(message, 16), later(created, message, n).UnixMilli(), message.IntN(1e7),
			pick(message, "agent", "customer"), words(message, 3+message.IntN(35))))
	}
	return fmt.Sprintf(`"tenant":"%s","subject":"%s","requester":{"name":"%s %s","email":"%s"},"state":"%s",`+
		`"priority":%d,"sentiment":%v,"etag":"%s","tags":["%s","%s"],"messages":[%s],"ttl":%d`,
		uuid(rand.New(rand.NewPCG(uint64(zipf(lasting, 5000)), 1))), words(lasting, 3+lasting.IntN(6)),
		name(lasting), name(lasting), email(lasting), pick(changing, "open", "pending", "solved"),
		1+lasting.IntN(4), changing.Float64(), hexDigits(changing, 32), words(lasting, 1), words(lasting, 1),
		strings.Join(messages, ","), created.AddDate(2, 0, 0).Unix())
}

const milliseconds = "2006-01-02T15:04:05.000Z"

// moment returns a time in 2026.
func moment(random *rand.Rand) time.Time {
	return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(random.Int64N(int64(365 * 24 * time.Hour))))
}

// later returns a time in the nth hour after another.
func later(start time.Time, random *rand.Rand, n int) time.Time {
	return start.Add(time.Duration(n)*time.Hour + time.Duration(random.Int64N(int64(time.Hour))))
}

func money(cents int) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%02d", cents/100, cents%100), "0"), ".")
}

func draw(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func hexDigits(random *rand.Rand, length int) string { return draw(random, "0123456789abcdef", length) }

func token(random *rand.Rand, length int) string {
	return draw(random, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", length)
}

// Noise returns text that needs no escapes in JSON, and that compresses as little as such text can in ASCII.
func Noise(random *rand.Rand, length int) string {
	const alphabet = "!#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[]^_`abcdefghijklmnopqrstuvwxyz{|}~"
	return draw(random, alphabet, length)
}

func uuid(random *rand.Rand) string {
	d := hexDigits(random, 30)
	return d[:8] + "-" + d[8:12] + "-4" + d[12:15] + "-" + draw(random, "89ab", 1) + d[15:18] + "-" + d[18:]
}

// zipf returns a rank below n, each about as often as the inverse of its place.
func zipf(random *rand.Rand, n int) int { return int(math.Pow(float64(n+1), random.Float64())) - 1 }

// vocabulary has made-up words with the letters of English. As in a language, the common ones are short.
var vocabulary = func() []string {
	const letters = "eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrddddllllcccuuummwwffggyyppbvk"
	random, all := rand.New(rand.NewPCG(1, 1)), make([]string, 30_000)
	for rank := range all {
		all[rank] = draw(random, letters, 2+int(math.Log(float64(rank+1))/2)+random.IntN(3))
	}
	return all
}()

func words(random *rand.Rand, count int) string {
	chosen := make([]string, count)
	for i := range chosen {
		chosen[i] = vocabulary[zipf(random, len(vocabulary))]
	}
	return strings.Join(chosen, " ")
}

func name(random *rand.Rand) string {
	word := vocabulary[random.IntN(len(vocabulary))]
	return strings.ToUpper(word[:1]) + word[1:]
}

func email(random *rand.Rand) string {
	return strings.ToLower(fmt.Sprintf("%s.%s%d@%s.example", name(random), name(random), random.IntN(100),
		vocabulary[zipf(random, 2000)]))
}
