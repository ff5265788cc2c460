// Deadlocks, and cycles that a timeout breaks.
package shop

import kotlin.concurrent.thread
import kotlin.coroutines.suspendCoroutine
import kotlinx.coroutines.*
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.sync.*

class Books {
    val ledger = Mutex()
    val journal = Mutex()
}

suspend fun post(books: Books) {
    books.ledger.withLock { // @takes-ledger
        yield()
        books.journal.withLock { use() } // @post
    }
}

suspend fun audit(books: Books) {
    books.journal.withLock { // @takes-journal
        yield()
        books.ledger.withLock { use() } // @audit
    }
}

suspend fun reenter(lock: Mutex) {
    lock.withLock {
        lock.withLock { use() } // @reenter
    }
}

suspend fun holdOverChild(lock: Mutex) {
    lock.lock(currentCoroutineContext().job)
    coroutineScope { // @holdOverChild
        launch { lock.lock() } // @child
    }
    use()
}

object Vault {
    val door = Mutex()
}

class Teller(private val drawer: Mutex) {
    suspend fun deposit() {
        drawer.lock() // @takes-drawer
        try {
            yield()
            Vault.door.lock() // @deposit
            Vault.door.unlock()
        } finally {
            drawer.unlock()
        }
    }
}

suspend fun withdraw(drawer: Mutex) {
    Vault.door.lock() // @takes-door
    yield()
    drawer.lock() // @withdraw
    drawer.unlock()
    Vault.door.unlock()
}

suspend fun passThrough(gate: Mutex, isOwed: Boolean, until: Job) {
    gate.lock()
    gate.unlock()
    if (isOwed) gate.lock()
    until.join()
    gate.unlock()
}

fun deadlocks() {
    // Started from the lane, so that both sides of a cycle are queued before either runs.
    spawn("starter") {
        val books = Books()
        spawn("poster") { post(books) } // @poster
        spawn("auditor") { audit(books) } // @auditor
        repeat(5) { spawn("behind") { books.ledger.withLock { use() } } }
        spawn("reenterer") { reenter(Mutex()) } // @reenterer
        spawn("holder") { holdOverChild(Mutex()) } // @holder

        val drawer = Mutex()
        spawn("depositor") { Teller(drawer).deposit() } // @depositor
        spawn("withdrawer") { withdraw(drawer) } // @withdrawer
        spawn("forgotten") { suspendCoroutine<Unit> {} }

        // The one that the gate's waiter seems to wait for has let go of it, and a stranger has it.
        val gate = Mutex()
        val late = launch(CoroutineName("late"), CoroutineStart.LAZY) { gate.lock() }
        launch(CoroutineName("passer"), CoroutineStart.UNDISPATCHED) { passThrough(gate, false, late) }
        check(gate.tryLock())

        val timed = Books()
        spawn("patient") { post(timed) }
        spawn("impatient") { withTimeout(HOUR) { audit(timed) } }
        spawn("guardian") { withTimeout(HOUR) { launch { reenter(Mutex()) } } }
    }
}

fun standstill() {
    val main = Thread.currentThread()
    val announcer = thread {
        waitUntilParked(main, "joinBlocking")
        println("READY")
    }
    kept.add(announcer)
    runBlocking { use(Channel<Int>().receive()) } // @standstill
}
