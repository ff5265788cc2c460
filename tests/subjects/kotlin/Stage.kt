// What the scenes share: dispatchers that know when they are idle, and the protocol of stage.h.
package shop

import java.io.PrintStream
import java.util.concurrent.Executors
import java.util.concurrent.Phaser
import java.util.concurrent.locks.LockSupport
import kotlin.coroutines.CoroutineContext
import kotlinx.coroutines.*

private val busy = Phaser(1)

// All lanes share a thread. When a coroutine changes threads, DebugProbes may hear of its two
// suspensions in the wrong order, and then keeps the older stack.
private val executor = Executors.newSingleThreadExecutor()

class Lane : CoroutineDispatcher() {
    override fun dispatch(context: CoroutineContext, block: Runnable) {
        busy.register()
        executor.execute {
            block.run()
            busy.arriveAndDeregister()
        }
    }
}

val lane = Lane()
val otherLane = Lane()
val stage = CoroutineScope(SupervisorJob() + lane)
val kept = java.util.Collections.synchronizedList(mutableListOf<Any>())

fun spawn(name: String, body: suspend CoroutineScope.() -> Unit) =
    stage.launch(CoroutineName(name), block = body)

/** Returns when every coroutine on a lane has suspended. */
fun settle() {
    busy.arriveAndAwaitAdvance()
}

/** Keeps the call before it from being a tail call, and its argument from being dead. */
fun use(vararg values: Any?) = check(values.size < 100)

fun parkForever() {
    while (true) LockSupport.park()
}

fun waitUntilParked(thread: Thread, function: String) {
    while (thread.state == Thread.State.RUNNABLE || thread.stackTrace.none { it.methodName == function })
        Thread.yield()
}

// The agent's classes are internal to the library.
private fun dumpWithProbes(out: PrintStream) {
    val probes = Class.forName("kotlinx.coroutines.debug.internal.DebugProbesImpl")
    probes.getMethod("dumpCoroutines", PrintStream::class.java).invoke(probes.getField("INSTANCE").get(null), out)
}

/** For each byte of input, DebugProbes writes its dump to the file that -Dprobes names, if any. */
fun ready() {
    println("READY")
    while (System.`in`.read() >= 0) {
        System.getProperty("probes")?.let { path ->
            val start = System.nanoTime()
            PrintStream(java.io.File(path).outputStream().buffered()).use(::dumpWithProbes)
            println("seconds ${(System.nanoTime() - start) / 1e9}")
        }
        println("READY")
    }
    kotlin.system.exitProcess(0)
}

fun main(arguments: Array<String>) {
    when (arguments[0]) {
        "waits" -> waits()
        "builders" -> builders()
        "deadlocks" -> deadlocks()
        "standstill" -> standstill()
        "threads" -> threads()
        "churn" -> churn()
        "relays" -> relays()
        "crowd" -> crowd(arguments[1].toInt())
        "everything" -> listOf(::waits, ::builders, ::deadlocks, ::threads).forEach { it() }
        "deep" -> deep(arguments[1].toInt())
    }
    settle()
    ready()
}
