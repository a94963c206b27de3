// Package hec is a Splunk HTTP Event Collector on loopback, with indexer acknowledgement on, and the
// client that Firehose is to it.
package hec

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Collector writes each event that it indexes to a file, as its envelope.
type Collector struct {
	*httptest.Server
	Token string

	mutex   sync.Mutex
	index   io.Writer
	nextAck int
	acks    map[int]bool
}

type reply struct {
	Text         string          `json:"text,omitempty"`
	Code         int             `json:"code"`
	InvalidEvent *int            `json:"invalid-event-number,omitempty"`
	AckID        *int            `json:"ackId,omitempty"`
	Acks         map[string]bool `json:"acks,omitempty"`
}

const channelHeader = "X-Splunk-Request-Channel"

// Start serves until Close.
func Start(index io.Writer) *Collector {
	c := &Collector{Token: rand.Text(), index: index, acks: map[int]bool{}}
	mux := http.NewServeMux()
	mux.Handle("POST /services/collector/event", c.guarded(c.event))
	mux.Handle("POST /services/collector/ack", c.guarded(c.ack))
	c.Server = httptest.NewServer(mux)
	return c
}

func (c *Collector) guarded(serve func(body []byte) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		body, _ := io.ReadAll(r.Body)
		status, answer := http.StatusBadRequest, reply{Text: "Data channel is missing", Code: 10}
		if r.Header.Get("Authorization") != "Splunk "+c.Token {
			status, answer = http.StatusForbidden, reply{Text: "Invalid token", Code: 4}
		} else if r.Header.Get(channelHeader) != "" {
			if answer = serve(body); answer.Code == 0 {
				status = http.StatusOK
			}
		}
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func (c *Collector) event(body []byte) reply {
	var indexed []byte
	n := 0
	for document, err := range rawjson.Documents(body) {
		envelope := document.Data
		event, when := rawjson.Get(envelope, "event"), rawjson.Get(envelope, "time")
		switch {
		case err != nil || !rawjson.IsObject(envelope):
			return reply{Text: "Invalid data format", Code: 6, InvalidEvent: &n}
		case event == nil:
			return reply{Text: "Event field is required", Code: 12, InvalidEvent: &n}
		case rawjson.IsNull(event) || string(event) == "{}" || string(event) == `""`:
			return reply{Text: "Event field cannot be blank", Code: 13, InvalidEvent: &n}
		case when != nil && !rawjson.IsNumber(when) && !rawjson.IsNumber(rawjson.Text(when)):
			return reply{Text: "Error in handling indexed fields", Code: 15, InvalidEvent: &n}
		}
		indexed, n = append(rawjson.AppendCompact(indexed, envelope), '\n'), n+1
	}
	if n == 0 {
		return reply{Text: "No data", Code: 5}
	}
	if _, err := c.index.Write(indexed); err != nil {
		return reply{Text: "Internal server error", Code: 8}
	}
	id := c.nextAck
	c.acks[id], c.nextAck = true, id+1
	return reply{Text: "Success", AckID: &id}
}

func (c *Collector) ack(body []byte) reply {
	var asked struct{ Acks []int }
	if json.Unmarshal(body, &asked) != nil {
		return reply{Text: "Invalid data format", Code: 6}
	}
	answer := reply{Acks: map[string]bool{}}
	for _, id := range asked.Acks {
		answer.Acks[strconv.Itoa(id)] = c.acks[id]
		delete(c.acks, id) // it is true only once
	}
	return answer
}

// Send posts a batch of envelopes and confirms its acknowledgement.
func Send(ctx context.Context, url, token string, batch []byte) error {
	const channel = "00000000-0000-4000-8000-000000000001"
	post := func(path string, body []byte) (answer reply, err error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/services/collector/"+path, bytes.NewReader(body))
		if err != nil {
			return answer, err
		}
		request.Header.Set("Authorization", "Splunk "+token)
		request.Header.Set(channelHeader, channel)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return answer, err
		}
		defer response.Body.Close()
		if err = json.NewDecoder(response.Body).Decode(&answer); err == nil && answer.Code != 0 {
			err = fmt.Errorf("the collector answered %d: %s", answer.Code, answer.Text)
		}
		return answer, err
	}
	sent, err := post("event", batch)
	if err != nil {
		return err
	}
	acked, err := post("ack", fmt.Appendf(nil, `{"acks":[%d]}`, *sent.AckID))
	if err == nil && !acked.Acks[strconv.Itoa(*sent.AckID)] {
		err = fmt.Errorf("the collector did not acknowledge batch %d", *sent.AckID)
	}
	return err
}
