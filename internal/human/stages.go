package human

// Stages shows what long work is doing. Each stage lasts until the next one, or until End.
type Stages interface {
	// Wait begins a stage that has nothing to count.
	Wait(label string)
	// Count begins one that has. A total of 0 is unknown.
	Count(label string) func(done, total int)
	End()
}

// CountEvery is how many records to count at a time, since showing one takes about as long as handling it.
const CountEvery = 256

// Quiet is the [Stages] that shows nothing.
type Quiet struct{}

func (Quiet) Wait(string)                 {}
func (Quiet) Count(string) func(int, int) { return func(int, int) {} }
func (Quiet) End()                        {}
