// Coroutines that never rest and are never stuck, so that a dump catches them at any moment.
package shop

import java.util.concurrent.CountDownLatch
import kotlinx.coroutines.*
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.sync.*

suspend fun trade(books: Books, parcels: Channel<Int>) {
    books.ledger.withLock { books.journal.withLock { yield() } }
    coroutineScope {
        launch(CoroutineName("helper")) { parcels.send(1) }
        withTimeout(HOUR) { parcels.receive() }
    }
    withContext(Dispatchers.IO) { use(sequence { yield(1) }.first()) }
    use()
}

fun churn() {
    val books = Books()
    val parcels = Channel<Int>()
    val warm = CountDownLatch(5000)
    repeat(32) {
        stage.launch(Dispatchers.Default + CoroutineName("trader")) {
            while (true) {
                trade(books, parcels) // @trader
                warm.countDown()
            }
        }
    }
    warm.await()
}
