import java.io.*;
import java.sql.*;

/** Runs each line of its input through the Hive JDBC driver, reads every value, and prints a digest of the rows. */
public class JdbcClient {
    public static void main(String[] arguments) throws Exception {
        try (Connection connection = DriverManager.getConnection(arguments[0]);
                Statement statement = connection.createStatement();
                BufferedReader input = new BufferedReader(new InputStreamReader(System.in))) {
            statement.setFetchSize(Integer.parseInt(arguments[1]));
            System.out.println("> ready");
            for (String sql; (sql = input.readLine()) != null; ) {
                ResultSet rows = statement.executeQuery(sql);
                int width = rows.getMetaData().getColumnCount();
                long count = 0, digest = 0;
                for (; rows.next(); count++) {
                    for (int place = 1; place <= width; place++) {
                        digest = digest * 31 + java.util.Objects.hashCode(rows.getObject(place));
                    }
                }
                System.out.println("> " + count + " rows, digest " + digest);
            }
        }
    }
}
