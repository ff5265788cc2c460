// Coroutines of the standard library alone, and those that must not be listed.
package shop

import kotlin.coroutines.*
import kotlin.coroutines.intrinsics.*
import kotlinx.coroutines.*

suspend fun SequenceScope<Int>.countFrom(first: Int) {
    yield(first)
    yield(first + 1) // @countFrom
    use()
}

fun counting() = sequence {
    countFrom(1) // @counting
    use()
}

suspend fun parkIn(list: MutableList<Continuation<Unit>>) {
    suspendCoroutine { list.add(it) } // @parkIn
    use()
}

suspend fun returnsAtOnce(list: MutableList<Any>) {
    suspendCancellableCoroutine {
        list.add(it)
        it.resume(Unit)
    }
    use()
}

suspend fun parkRaw() {
    suspendCoroutineUninterceptedOrReturn<Unit> { // @parkRaw
        kept.add(it)
        COROUTINE_SUSPENDED
    }
    use()
}

fun builders() {
    kept.add(counting().iterator().apply { repeat(2) { next() } })
    kept.add(counting().iterator().apply { forEach { use(it) } })
    counting().iterator().next()

    val parked = mutableListOf<Continuation<Unit>>()
    val sharedEnd = Continuation<Unit>(EmptyCoroutineContext) {}
    repeat(3) { suspend { parkIn(parked) }.startCoroutine(sharedEnd) } // @bare
    parked[0].resume(Unit)
    kept.add(parked)
    suspend { parkIn(mutableListOf()) }.startCoroutine(sharedEnd)

    spawn("survivor") {
        returnsAtOnce(kept)
        nap() // @survivor
    }
    kept.add(spawn("ended") { returnsAtOnce(kept) })
    val cancelled = spawn("cancelled") { suspendCancellableCoroutine<Unit> { kept.add(it) } }
    settle()
    cancelled.cancel()
    spawn("raw") { parkRaw() } // @raw
    stage.launch(CoroutineName("lazy"), CoroutineStart.LAZY) { nap() }
}
