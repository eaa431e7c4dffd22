import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import org.apache.flink.api.common.accumulators.IntCounter;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** Submits a job for each mode. Each counts 1,000 rows on two subtasks, as FlinkX would. Arguments: port, report URL, token, modes. */
public class Counting extends RichMapFunction<Long, Long> {
    private final String mode, reportUrl, token;
    private final LongCounter read = new LongCounter(), written = new LongCounter(), errors = new LongCounter();

    Counting(String mode, String reportUrl, String token) {
        this.mode = mode;
        this.reportUrl = reportUrl;
        this.token = token;
    }

    private int subtask() {
        return getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
    }

    @Override
    public void open(OpenContext context) {
        getRuntimeContext().addAccumulator("numRead", read);
        getRuntimeContext().addAccumulator("numWrite", written);
        getRuntimeContext().addAccumulator("nErrors", errors);
        if (mode.equals("clash") && subtask() == 0) {
            getRuntimeContext().addAccumulator("both", new LongCounter());
        } else if (mode.equals("clash")) {
            getRuntimeContext().addAccumulator("both", new IntCounter());
        }
    }

    @Override
    public Long map(Long id) {
        boolean firstTry = getRuntimeContext().getTaskInfo().getAttemptNumber() == 0;
        if (id == 700 && (mode.equals("fail") || mode.equals("restart") && firstTry)) {
            throw new IllegalStateException("planned failure with Fig-8-example");
        }
        read.add(1L);
        (id % 100 == 0 ? errors : written).add(1L);
        return id;
    }

    /** Reports too soon, with the counts of one subtask. */
    @Override
    public void close() throws Exception {
        if (mode.equals("early") && subtask() == 0) {
            String body = String.format("{\"numReads\":%d,\"numWrites\":%d,\"numErrors\":%d}", read.getLocalValue(), written.getLocalValue(), errors.getLocalValue());
            HttpRequest request = HttpRequest.newBuilder(URI.create(reportUrl + "?appId=app_early"))
                    .header("Authorization", "Bearer " + token).POST(HttpRequest.BodyPublishers.ofString(body)).build();
            HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.discarding());
        }
    }

    /** Exits by itself, as Flink's client leaves threads running. */
    public static void main(String[] args) {
        try {
            submit(args);
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    private static void submit(String[] args) throws Exception {
        for (int i = 3; i < args.length; i++) {
            String mode = args[i];
            Configuration settings = Configuration.fromMap(Map.of("restart-strategy.type", mode.equals("restart") ? "fixed-delay" : "none"));
            StreamExecutionEnvironment env = StreamExecutionEnvironment.createRemoteEnvironment("127.0.0.1", Integer.parseInt(args[0]), settings);
            env.getConfig().setGlobalJobParameters(Configuration.fromMap(Map.of(
                    "appId", "app_" + mode, "taskId", "legacy", "scheduleTime", "2026-03-01 02:00:00", "job", "{\"password\":\"Fig-8-example\"}")));
            env.setParallelism(2);
            env.fromSequence(1, 1000).rebalance().map(new Counting(mode, args[1], args[2])).sinkTo(new DiscardingSink<>());
            env.executeAsync(mode);
        }
    }
}
