// Coroutines that are on a thread's stack, or queued for one.
package shop

import java.util.concurrent.Executors
import kotlin.concurrent.thread
import kotlinx.coroutines.*
import kotlinx.coroutines.sync.*

fun blockHere() {
    parkForever() // @blockHere
}

suspend fun hog(gate: Deferred<Unit>) {
    gate.await()
    listOf(1).forEach {
        blockHere() // @hog
    }
}

fun descend(depth: Int) = DeepRecursiveFunction<Int, Int> { left ->
    if (left == 0) blockHere() // @bottom
    callRecursive(left - 1) + 1 // @descend
}(depth)

fun threads() {
    val executor = Executors.newSingleThreadExecutor()
    val worker = executor.submit<Thread> { Thread.currentThread() }.get()
    val scope = CoroutineScope(executor.asCoroutineDispatcher())
    val gate = CompletableDeferred<Unit>()
    kept.add(scope)
    scope.launch(CoroutineName("hog"), CoroutineStart.UNDISPATCHED) { hog(gate) } // @hogger
    scope.launch(CoroutineName("woken"), CoroutineStart.UNDISPATCHED) { gate.await() } // @woken
    gate.complete(Unit)
    waitUntilParked(worker, "parkForever")
    scope.launch(CoroutineName("queued")) { nap() }

    val blocker = thread { runBlocking(CoroutineName("blocking")) { nap() } } // @blocking
    waitUntilParked(blocker, "parkNanos")
    deep(3)
}

fun deep(depth: Int) = waitUntilParked(thread { descend(depth) }, "parkForever")

suspend fun request(number: Int) {
    when (number % 3) {
        0 -> nap()
        1 -> use(orders.receive())
        else -> stock.withLock { nap() }
    }
    use(number)
}

suspend fun serve(number: Int) {
    request(number)
    use(number)
}

fun crowd(count: Int) = repeat(count) { number ->
    stage.launch(start = CoroutineStart.UNDISPATCHED) { serve(number) }
}
