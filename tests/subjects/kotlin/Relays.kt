// Chains that pass through continuations of the program's own.
package shop

import kotlin.coroutines.*
import kotlin.coroutines.intrinsics.*
import kotlinx.coroutines.*
import kotlinx.coroutines.sync.*

class Wrapper(private val caller: Continuation<Unit>) : Continuation<Unit> by caller

suspend fun wrapped(body: suspend () -> Unit): Unit =
    suspendCoroutineUninterceptedOrReturn { body.startCoroutineUninterceptedOrReturn(Wrapper(it)) }

/** It refers to a continuation that it will never resume. */
class Bystander(private val other: Continuation<*>) : Continuation<Unit> {
    override val context get() = other.context + CoroutineName("bystander")

    override fun resumeWith(result: Result<Unit>) {}
}

class Generator(override val context: CoroutineContext) : Continuation<Unit> {
    var step: Continuation<Unit>? = null

    override fun resumeWith(result: Result<Unit>) {}
}

/** A model of Ktor's pipeline, whose steps all return to one continuation. They never end here. */
class SuspendFunctionGun(private vararg val steps: suspend SuspendFunctionGun.() -> Unit) {
    private val suspensions = arrayOfNulls<Continuation<Unit>>(steps.size + 1)
    private var begun = 0
    private val continuation = object : Continuation<Unit> {
        override val context get() = suspensions[0]!!.context

        override fun resumeWith(result: Result<Unit>) {}
    }

    suspend fun proceed(): Unit = suspendCoroutineUninterceptedOrReturn {
        suspensions[begun] = it.intercepted()
        steps[begun++].startCoroutineUninterceptedOrReturn(this, continuation)
    }
}

fun pipelineTo(last: suspend SuspendFunctionGun.() -> Unit) = SuspendFunctionGun(
    { proceed() }, // @first-step
    { coroutineScope { proceed() } }, // @second-step
    last,
)

fun relays() {
    val lock = Mutex().also(kept::add)
    spawn("wrapped") {
        lock.withLock {
            wrapped { // @wraps
                lock.lock() // @wrapped
            }
        }
    }
    spawn("watched") {
        suspendCoroutineUninterceptedOrReturn<Unit> {
            suspend { nap() }.startCoroutineUninterceptedOrReturn(Bystander(it)) // @bystander
            Unit
        }
        nap() // @watched
    }
    val generator = Generator(CoroutineName("generator")).also(kept::add)
    suspend {
        suspendCoroutineUninterceptedOrReturn<Unit> { // @generator
            generator.step = it
            COROUTINE_SUSPENDED
        }
    }.startCoroutine(generator)
    val napping = pipelineTo { nap() } // @last-step
    spawn("request") { napping.proceed() } // @request
    val parked = pipelineTo { parkRaw() } // @raw-step
    spawn("raw request") { parked.proceed() } // @raw-request
}
