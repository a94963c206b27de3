package spill

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// Join is a hash join that spills to disk, and finds for each key the row with the greatest sort key. Keys are
// partitioned by their hash and one partition is in memory at a time, so the time is linear and the memory flat.
//
// The build side is added first. A row of the probe side matters only if the build side has its key, and a Bloom filter
// turns away nearly all others.
type Join struct {
	seed       maphash.Seed
	partitions [256]*Buffer
	// filter is a Bloom filter of the build side's keys, with each key's bits in one word.
	filter []uint64
}

// NewJoin returns a join whose build side has about that many rows. More would only slow it.
func (s *Space) NewJoin(buildRows int) *Join {
	const keysInWord = 4 // which lets about one absent key in a hundred through
	c := &Join{seed: maphash.MakeSeed(), filter: make([]uint64, buildRows/keysInWord+1)}
	for i := range c.partitions {
		c.partitions[i] = s.NewBuffer()
	}
	return c
}

func (j *Join) place(key []byte) (partition *Buffer, word *uint64, mask uint64) {
	hash := maphash.Bytes(j.seed, key)
	index, _ := bits.Mul64(hash, uint64(len(j.filter)))
	return j.partitions[uint8(hash)], &j.filter[index], 1<<(hash>>8&63) | 1<<(hash>>14&63) | 1<<(hash>>20&63)
}

// Build adds a row of the build side.
func (j *Join) Build(key, sortKey []byte) {
	partition, word, mask := j.place(key)
	*word |= mask
	partition.Add(key, sortKey)
}

// MayHave reports whether the build side could have a key.
func (j *Join) MayHave(key []byte) bool {
	_, word, mask := j.place(key)
	return *word&mask == mask
}

// Probe adds a row of the probe side, whose key [Join.MayHave].
func (j *Join) Probe(key, sortKey []byte) {
	partition, _, _ := j.place(key)
	partition.Add(key, sortKey)
}

// Resolve says of every row whether it is its key's greatest. Of equal ones the first wins. It can be called again
// after more probes.
func (j *Join) Resolve(outcome func(sortKey []byte, won bool)) error {
	greatest := map[string]int{}
	var sortKeys [][]byte
	for _, partition := range j.partitions {
		err := partition.Each(func(key, sortKey []byte) error {
			i, seen := greatest[string(key)]
			switch {
			case !seen:
				greatest[string(key)] = len(sortKeys)
				sortKeys = append(sortKeys, bytes.Clone(sortKey))
			case bytes.Compare(sortKey, sortKeys[i]) > 0:
				outcome(sortKeys[i], false)
				sortKeys[i] = append(sortKeys[i][:0], sortKey...)
			default:
				outcome(sortKey, false)
			}
			return nil
		})
		if err != nil {
			return err
		}
		for _, sortKey := range sortKeys {
			outcome(sortKey, true)
		}
		clear(greatest)
		sortKeys = sortKeys[:0]
	}
	return nil
}

// EachWithGreatest visits every row, with the greatest sort key that its key has.
func (j *Join) EachWithGreatest(visit func(sortKey, greatest []byte)) error {
	greatest := map[string][]byte{}
	for _, partition := range j.partitions {
		err := partition.Each(func(key, sortKey []byte) error {
			if bytes.Compare(sortKey, greatest[string(key)]) > 0 {
				greatest[string(key)] = bytes.Clone(sortKey)
			}
			return nil
		})
		if err != nil {
			return err
		}
		err = partition.Each(func(key, sortKey []byte) error {
			visit(sortKey, greatest[string(key)])
			return nil
		})
		if err != nil {
			return err
		}
		clear(greatest)
	}
	return nil
}
