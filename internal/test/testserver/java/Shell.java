import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs each line of its input in Spark, or through a JDBC URL. A line of its output is a row, or else ends a statement. */
public class Shell {
    interface Engine {
        void run(String sql, PrintStream out) throws Exception;
    }

    public static void main(String[] args) throws Exception {
        PrintStream out = new PrintStream(System.out, false, "UTF-8");
        System.setOut(System.err);
        Engine engine = args[0].equals("spark") ? spark() : jdbc(args[0]);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String sql = in.readLine(); sql != null; sql = in.readLine()) {
            try {
                engine.run(sql, out);
                out.println("end ");
            } catch (Exception e) {
                out.println("end " + e.toString().replace('\n', ' '));
            }
            out.flush();
        }
        System.exit(0);
    }

    static Engine spark() {
        SparkSession spark = SparkSession.builder().enableHiveSupport().getOrCreate();
        return (sql, out) -> {
            for (Row row : spark.sql(sql).collectAsList()) {
                out.println("row " + row.mkString("|"));
            }
        };
    }

    static Engine jdbc(String url) throws Exception {
        Class.forName("org.apache.hive.jdbc.HiveDriver");
        Connection connection = DriverManager.getConnection(url);
        return (sql, out) -> {
            try (Statement statement = connection.createStatement()) {
                ResultSet rows = statement.execute(sql) ? statement.getResultSet() : null;
                while (rows != null && rows.next()) {
                    String[] values = new String[rows.getMetaData().getColumnCount()];
                    for (int i = 0; i < values.length; i++) {
                        values[i] = rows.getString(i + 1);
                    }
                    out.println("row " + String.join("|", values));
                }
            }
        };
    }
}
