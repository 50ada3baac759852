import java.sql.*;
import java.util.*;

/** Prints what the Hive JDBC driver sees. Arguments: a URL, and a statement that creates `every_type`, or `control`. */
public class JdbcTour {
    static final String ENDLESS = "SELECT sum(id % 7) FROM range(1000000000000000)";

    public static void main(String[] arguments) throws Exception {
        try (Connection connection = DriverManager.getConnection(arguments[0]);
                Statement statement = connection.createStatement()) {
            if (arguments[1].equals("control")) {
                control(connection, statement);
            } else {
                statement.execute(arguments[1]);
                tour(connection, statement);
                statement.execute("DROP VIEW every_type");
            }
        }
    }

    static void tour(Connection connection, Statement statement) throws SQLException {
        DatabaseMetaData about = connection.getMetaData();
        System.out.println("> " + about.getDatabaseProductName() + " " + about.getDatabaseProductVersion());
        print(about.getCatalogs());
        print(about.getSchemas());
        print(about.getTableTypes());
        print(about.getTypeInfo());
        print(about.getTables(null, "default", "%", null));
        print(about.getColumns(null, "default", "every_type", null));
        print(statement.executeQuery("SHOW TABLES"));
        print(statement.executeQuery("DESCRIBE every_type"));
        print(statement.executeQuery("SELECT * FROM every_type ORDER BY n"));
        connection.setSchema("default");
        System.out.println("> " + connection.getSchema() + " " + connection.isValid(5));
        try (PreparedStatement prepared = connection.prepareStatement("SELECT n, ? AS s FROM every_type WHERE n = ?")) {
            prepared.setString(1, "it's");
            prepared.setInt(2, 1);
            print(prepared.executeQuery());
        }
        try (Statement scrolling =
                connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY)) {
            scrolling.setFetchSize(700);
            ResultSet rows = scrolling.executeQuery("SELECT id, string(id) FROM range(50000) ORDER BY id");
            for (int pass = 0; pass < 2; pass++, rows.beforeFirst()) {
                long digest = 0;
                while (rows.next()) digest = digest * 31 + rows.getLong(1) + rows.getString(2).hashCode();
                System.out.println("> " + digest);
            }
        }
        for (String wrong : List.of("SELECT nope", "SELECT 1 / 0")) {
            try {
                statement.executeQuery(wrong);
            } catch (SQLException failure) {
                System.out.println("> " + failure.getSQLState());
            }
        }
    }

    static void control(Connection connection, Statement statement) throws Exception {
        statement.setQueryTimeout(1);
        try {
            statement.executeQuery(ENDLESS);
        } catch (SQLTimeoutException expected) {
            System.out.println("> timed out");
        }
        statement.setQueryTimeout(0);
        Timer timer = new Timer(true);
        timer.schedule(new TimerTask() {
            public void run() {
                try {
                    statement.cancel();
                } catch (SQLException failure) {
                    failure.printStackTrace();
                }
            }
        }, 1000);
        try {
            statement.executeQuery(ENDLESS);
        } catch (SQLException expected) {
            System.out.println("> " + expected.getMessage());
        }
        DatabaseMetaData about = connection.getMetaData();
        System.out.println("> " + about.getPrimaryKeys(null, "default", "t").next());
        System.out.println("> " + about.getCrossReference(null, "default", "t", null, "default", "u").next());
        ResultSet functions = about.getFunctions(null, null, "upper");
        while (functions.next()) System.out.println("> " + functions.getString("FUNCTION_NAME"));
    }

    static void print(ResultSet rows) throws SQLException {
        ResultSetMetaData columns = rows.getMetaData();
        StringJoiner heading = new StringJoiner(", ", "> ", "");
        for (int place = 1; place <= columns.getColumnCount(); place++) {
            heading.add(String.format("%s %s(%d, %d)", columns.getColumnName(place), columns.getColumnTypeName(place),
                    columns.getPrecision(place), columns.getScale(place)));
        }
        System.out.println(heading);
        while (rows.next()) {
            StringJoiner line = new StringJoiner(" | ", "> ", "");
            for (int place = 1; place <= columns.getColumnCount(); place++) {
                Object value = rows.getObject(place);
                String text = value instanceof byte[] bytes ? Arrays.toString(bytes) : String.valueOf(value);
                line.add(value == null ? text : text + ":" + value.getClass().getSimpleName());
            }
            System.out.println(line);
        }
    }
}
