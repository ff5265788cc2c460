// The steps of executor_costs.c, with goroutines. The argument is the number of threads.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const steps, spawnsAWave = 2000000, 100

func timeTasks(name string, count int, body func(side int)) {
	var all sync.WaitGroup
	begun := time.Now()
	for side := 0; side < count; side++ {
		all.Add(1)
		go func(side int) {
			body(side)
			all.Done()
		}(side)
	}
	all.Wait()
	fmt.Printf("%s %.1f\n", name, float64(time.Since(begun).Nanoseconds())/steps)
}

func main() {
	threads, _ := strconv.Atoi(os.Args[1])
	runtime.GOMAXPROCS(threads)
	timeTasks("yield", 2, func(int) {
		for i := 0; i < steps/2; i++ {
			runtime.Gosched()
		}
	})
	timeTasks("spawn", 1, func(int) {
		var wave sync.WaitGroup
		done := wave.Done
		for i := 0; i < steps/spawnsAWave; i++ {
			wave.Add(spawnsAWave)
			for j := 0; j < spawnsAWave; j++ {
				go done()
			}
			wave.Wait()
		}
	})
	timeTasks("lock", 1, func(int) {
		var mutex sync.Mutex
		for i := 0; i < steps; i++ {
			mutex.Lock()
			mutex.Unlock()
		}
	})
	channels := [2]chan int64{make(chan int64, 1), make(chan int64, 1)}
	timeTasks("message", 2, func(side int) {
		for i := 0; i < steps; i++ {
			if (i+side)%2 == 1 {
				<-channels[side]
			} else {
				channels[1-side] <- 0
			}
		}
	})
}
