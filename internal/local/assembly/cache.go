package assembly

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Cache keeps assemblies by key. Each file is stored once, under its digest, since most assemblies share their
// binaries. Several processes may use it at once: a file appears whole, and one that is gone is only a miss.
type Cache struct {
	Dir string
	// MaxBytes is the size past which the least recently used files are removed.
	MaxBytes int64
}

// Digests has the SHA-256 of each of some files, by path.
type Digests map[string]string

// Add reads a file and notes its digest.
func (d Digests) Add(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	d[path] = fmt.Sprintf("%x", hash.Sum(nil))
	return err
}

// find returns a file that has the digest, or "".
func (d Digests) find(digest string) string {
	for path, its := range d {
		if its == digest {
			return path
		}
	}
	return ""
}

// Put stores what a rehearsal needs of the assembly in dir. It leaves out the copies of the inputs, because a
// lookup's file may hold personal data.
func (c Cache) Put(key, dir string, inputs Digests) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	defer c.trim()
	index := Digests{}
	for _, pattern := range []string{"manifest.json", "*.template.json", "asset.*/*"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // only a malformed pattern is an error
		for _, name := range names {
			digest, err := c.putFile(filepath.Join(dir, name), inputs)
			if err != nil {
				return err
			}
			index[name] = digest
		}
	}
	text, _ := json.Marshal(index)
	return c.create(key, func(path string) error { return os.WriteFile(path, text, 0o600) })
}

func (c Cache) putFile(path string, inputs Digests) (digest string, err error) {
	file := Digests{}
	if err := file.Add(path); err != nil {
		return "", err
	}
	digest = file[path]
	if inputs.find(digest) != "" || c.touch(digest) == nil {
		return digest, nil
	}
	return digest, c.create(digest, func(to string) error { return copyFile(path, to) })
}

// create has write make a file, and gives that its name once it is whole on the disk.
func (c Cache) create(name string, write func(path string) error) error {
	partial := filepath.Join(c.Dir, rand.Text())
	defer os.Remove(partial)
	if err := write(partial); err != nil {
		return err
	}
	file, err := os.Open(partial)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(c.Dir, name))
}

// Get writes a stored assembly to dir, where it outlasts its removal from the cache. After an error, dir may hold
// a part of it.
func (c Cache) Get(key, dir string, inputs Digests) (*Assembly, error) {
	text, err := os.ReadFile(filepath.Join(c.Dir, key))
	if err != nil {
		return nil, err
	}
	var index Digests
	if err := errors.Join(json.Unmarshal(text, &index), c.touch(key)); err != nil {
		return nil, err
	}
	for name, digest := range index {
		if err := c.getFile(digest, filepath.Join(dir, name), inputs); err != nil {
			return nil, err
		}
	}
	return Read(dir)
}

func (c Cache) getFile(digest, to string, inputs Digests) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if input := inputs.find(digest); input != "" {
		return copyFile(input, to)
	}
	if err := c.touch(digest); err != nil {
		return err
	}
	stored := filepath.Join(c.Dir, digest)
	if os.Link(stored, to) == nil {
		return nil
	}
	return copyFile(stored, to) // to another file system
}

func (c Cache) touch(name string) error {
	return os.Chtimes(filepath.Join(c.Dir, name), time.Time{}, time.Now())
}

// trim removes the least recently used files.
func (c Cache) trim() {
	const block = 4096 // the least that a file takes
	entries, _ := os.ReadDir(c.Dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		total += max(file.Size(), block)
		if total > c.MaxBytes {
			_ = os.Remove(filepath.Join(c.Dir, file.Name()))
		}
	}
}

// copyFile makes every copy executable, since some are functions.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
