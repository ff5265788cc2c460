// Coroutines at each kind of wait, none of them in a deadlock.
package shop

import java.util.concurrent.CompletableFuture
import java.util.concurrent.Executors
import kotlin.coroutines.*
import kotlinx.coroutines.*
import kotlinx.coroutines.channels.*
import kotlinx.coroutines.flow.*
import kotlinx.coroutines.future.await
import kotlinx.coroutines.selects.*
import kotlinx.coroutines.sync.*

const val HOUR = 3_600_000L

val stock = Mutex()
val permits = Semaphore(2)
val orders = Channel<Int>()
val receipts = Channel<Int>(1)
val alarms = Channel<Int>()
val opened = CompletableDeferred<Unit>()
val news = MutableSharedFlow<Int>()
val price = MutableStateFlow(0)

enum class Size { SMALL, LARGE }

data class Item(val sku: Int, val label: String)

class Tenant(val id: Int) : AbstractCoroutineContextElement(Tenant) {
    companion object : CoroutineContext.Key<Tenant>
}

suspend fun nap() {
    delay(HOUR) // @nap
    use()
}

suspend inline fun twice(step: () -> Unit) {
    step()
    delay(HOUR)
    step()
}

open class Session(val number: Int) {
    open suspend fun run() {
        checkout(1207, "café \u001b\"€😀") // @run
        use()
    }

    internal suspend fun checkout(sku: Int, note: String) {
        val total = 5_000_000_000L + sku
        val ratio = sku / 2.0
        val item = Item(sku, "pen")
        val size = if (sku > 0) Size.LARGE else Size.SMALL
        val boxed: Int? = sku.takeIf { it > 0 }
        val nothing: String? = note.takeIf { sku < 0 }
        val spent = note + sku
        use(spent)
        yield()
        nap() // @checkout
        use(sku, note, total, ratio, item, size, boxed, nothing, number)
    }
}

suspend fun restock() {
    stock.withLock { // @takes-stock
        nap() // @restock
    }
}

suspend fun reserve() {
    stock.withLock { use() } // @reserve
}

suspend fun limited() {
    permits.withPermit { // @wants-permit
        nap() // @has-permit
    }
}

suspend fun scoped() {
    coroutineScope { // @scoped
        withContext(otherLane + Tenant(7)) { // @in-scope
            withTimeout(2 * HOUR) { // @in-context
                use(alarms.receive()) // @in-timeout
            }
            use()
        }
        use()
    }
    use()
}

suspend fun family() {
    coroutineScope { // @family
        launch(CoroutineName("elder")) { nap() } // @elder
        launch(CoroutineName("younger")) { nap() } // @younger
    }
    use()
}

suspend fun choose(job: Job) {
    select { // @choose
        alarms.onReceive {}
        receipts.onSend(3) {}
        job.onJoin {}
        onTimeout(HOUR) {}
    }
    use()
}

fun numbers() = flow {
    emit(1) // @emits
    use()
}

suspend fun pipeline() {
    numbers()
        .map {
            nap() // @maps
            it + 1
        }
        .collect { use(it) } // @pipeline
    use()
}

fun waits() {
    val sleeper = spawn("session") { Session(3).run() } // @session
    spawn("inliner") { twice { use() } } // @inliner
    spawn("restocker") { restock() } // @restocker
    repeat(3) { spawn("reserver") { reserve() } } // @reserver
    repeat(3) { spawn("limited") { limited() } } // @limiter
    spawn("consumer") { for (order in orders) use(order) } // @consumer
    spawn("producer") { repeat(2) { receipts.send(it) } } // @producer
    spawn("joiner") { sleeper.join() } // @joiner
    spawn("gated") { opened.await() } // @gated
    spawn("scoper") { scoped() } // @scoper
    spawn("parent") { family() } // @parent
    spawn("chooser") { choose(sleeper) } // @chooser
    spawn("piper") { pipeline() } // @piper
    spawn("watcher") { price.collect { use(it) } } // @watcher
    spawn("gatherer") {
        val parts = List(2) { async(CoroutineName("part")) { nap() } } // @part
        use(parts.awaitAll()) // @gatherer
    }
    spawn("departed") { launch(CoroutineName("orphan")) { awaitCancellation() } } // @orphan
    spawn("caller") { suspendCoroutine<Unit> { kept.add(it) } } // @caller
    spawn("promised") { CompletableFuture<Int>().also(kept::add).await() } // @promised
    spawn("reader") { news.collect { nap() } } // @reader
    spawn("reporter") { repeat(2) { news.emit(it) } } // @reporter
    val scheduled = Executors.newScheduledThreadPool(1).asCoroutineDispatcher()
    stage.launch(CoroutineName("scheduled") + scheduled, CoroutineStart.UNDISPATCHED) {
        nap() // @scheduled
    }
    stage.actor<Int>(CoroutineName("actor")) { use(receive()) } // @actor
    stage.launch(CoroutineName("default") + Dispatchers.Default, CoroutineStart.UNDISPATCHED) {
        nap() // @default
    }
}
