// A program whose main function is a coroutine with no job.
package shop

import kotlin.concurrent.thread

suspend fun main() {
    val main = Thread.currentThread()
    thread {
        waitUntilParked(main, "await")
        ready()
    }
    nap() // @suspending-main
    use()
}
