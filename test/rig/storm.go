package rig

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tailrace-dev/tailrace/internal/local/faults"
)

// Model is a table that is written at random, and a config for it.
type Model interface {
	Config() string
	Write(changes int, drift bool) (lines []string)
	Export() (lines []string)
}

// Storm writes to a source, and has its lines reach the tables in every way that can go wrong: repeated, late,
// shuffled, unannounced, beside an export, through failing requests, to two writers at once that are killed.
// Tune sets up each writer. When it returns, one undisturbed sweep has ended.
func (r *Rig) Storm(seed uint64, source Model, steps int, tune func(*Writer)) {
	s := storm{Rig: r, random: rand.New(rand.NewPCG(seed, 1))}
	for range 2 {
		w := r.Writer(source.Config())
		tune(w)
		s.writers = append(s.writers, w)
	}
	// The first values decide the types, so they come first.
	s.writers[0].Take(r.Put(source.Write(30, false)...))

	r.Faults.Store(faults.New(seed))
	for step := range steps {
		s.deliver(source.Write(10+s.random.IntN(60), true))
		if step == steps/2 {
			export := source.Export()
			s.deliver(export)
			s.deliver(export[len(export)/2:]) // a backfill that was resumed
		}
		s.callWriters()
	}
	r.Faults.Store(nil)
	r.Put(s.late...)
	s.writers[0].Sweep()
}

type storm struct {
	*Rig
	random  *rand.Rand
	writers []*Writer
	// late has the lines that are held back, sent those that have been delivered, and queue the objects to announce.
	late, sent, queue []string
}

func (s *storm) chance(oneIn int) bool { return s.random.IntN(oneIn) == 0 }

func (s *storm) deliver(lines []string) {
	var object []string
	for _, line := range slices.Concat(lines, s.takeLate()) {
		switch {
		case s.chance(10):
			s.late = append(s.late, line)
			continue
		case s.chance(10) && len(s.sent) > 0:
			object = append(object, s.sent[s.random.IntN(len(s.sent))])
		}
		object = append(object, line)
		s.sent = append(s.sent, line)
	}
	s.random.Shuffle(len(object), func(i, j int) { object[i], object[j] = object[j], object[i] })
	for part := range slices.Chunk(object, 1+len(object)/2) {
		if key := s.Put(part...); !s.chance(6) {
			s.queue = append(s.queue, key)
		}
	}
}

func (s *storm) takeLate() (lines []string) {
	if s.chance(3) {
		lines, s.late = s.late, nil
	}
	return lines
}

// callWriters gives each writer a sweep or some of the queue. An announcement may stay, to come again.
func (s *storm) callWriters() {
	var calls sync.WaitGroup
	for _, w := range s.writers {
		event := Sweep
		if len(s.queue) > 0 && !s.chance(3) {
			s.random.Shuffle(len(s.queue), func(i, j int) { s.queue[i], s.queue[j] = s.queue[j], s.queue[i] })
			taken := 1 + s.random.IntN(len(s.queue))
			event = Announcement(s.queue[:taken]...)
			if !s.chance(3) {
				s.queue = s.queue[taken:]
			}
		}
		if s.chance(3) {
			w.KillAfter(1 + s.random.IntN(40))
		}
		calls.Go(func() { _, _ = w.Call(event) }) // whatever fails is for later calls to repair
	}
	calls.Wait()
}
