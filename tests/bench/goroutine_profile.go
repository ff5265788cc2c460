// The benchmark's peer: `goroutine_profile COUNT` parks COUNT goroutines three frames deep, and
// prints the seconds that the fastest of five grouped goroutine profiles took.
package main

import (
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"time"
)

var started sync.WaitGroup
var never = make(chan int)

//go:noinline
func leaf() int {
	started.Done()
	return <-never
}

//go:noinline
func middle() int { return leaf() + 1 }

//go:noinline
func root() { middle() }

func main() {
	count, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	started.Add(count)
	for i := 0; i < count; i++ {
		go root()
	}
	started.Wait()

	best := math.Inf(1)
	for i := 0; i < 5; i++ {
		// Keeps the garbage of one round from being charged to the next.
		runtime.GC()
		start := time.Now()
		if err := pprof.Lookup("goroutine").WriteTo(io.Discard, 1); err != nil {
			log.Fatal(err)
		}
		best = math.Min(best, time.Since(start).Seconds())
	}
	fmt.Println(best)
}
