import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

/** Counts changes with Debezium's embedded engine, and prints the time from the first to the last. It writes them nowhere. */
public class Drain {
  public static void main(String[] args) throws Exception {
    long wanted = Long.parseLong(args[5]);
    AtomicLong seen = new AtomicLong();
    AtomicLong first = new AtomicLong();
    CountDownLatch done = new CountDownLatch(1);
    var engine = DebeziumEngine.create(Connect.class)
        .using(settings(args[0], args[1], args[2], args[3], args[4]))
        .using((success, message, error) -> {
          if (!success) {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
          }
        })
        .notifying((events, committer) -> {
          first.compareAndSet(0, System.nanoTime());
          for (var event : events) {
            if (event.destination().endsWith(".account")) {
              seen.incrementAndGet();
            }
            committer.markProcessed(event);
          }
          committer.markBatchFinished();
          if (seen.get() >= wanted) {
            done.countDown();
          }
        })
        .build();
    new Thread(engine).start();
    done.await();
    long took = System.nanoTime() - first.get();
    Thread.sleep(3000); // so that it has stored its position
    engine.close();
    System.out.println("took " + took + "ns");
    System.exit(0);
  }

  static Properties settings(String system, String port, String database, String user, String folder) {
    Properties p = new Properties();
    p.put("name", "drain");
    p.put("topic.prefix", "drain");
    p.put("database.hostname", "127.0.0.1");
    p.put("database.port", port);
    p.put("database.user", user);
    p.put("database.password", System.getenv("PASSWORD"));
    p.put("snapshot.mode", "no_data");
    p.put("tombstones.on.delete", "false");
    p.put("heartbeat.interval.ms", "1000");
    p.put("poll.interval.ms", "20");
    p.put("offset.storage", "org.apache.kafka.connect.storage.FileOffsetBackingStore");
    p.put("offset.storage.file.filename", folder + "/offsets");
    p.put("offset.flush.interval.ms", "1000");
    if (system.equals("PostgreSQL")) {
      p.put("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
      p.put("database.dbname", database);
      p.put("database.sslmode", "disable");
      p.put("plugin.name", "pgoutput");
      p.put("publication.name", "native");
    } else {
      p.put("connector.class", "io.debezium.connector.mariadb.MariaDbConnector");
      p.put("database.server.id", "998");
      p.put("database.ssl.mode", "disable");
      p.put("database.connectionTimeZone", "America/New_York");
      p.put("database.include.list", database);
      p.put("schema.history.internal", "io.debezium.storage.file.history.FileSchemaHistory");
      p.put("schema.history.internal.file.filename", folder + "/history");
    }
    return p;
  }
}
