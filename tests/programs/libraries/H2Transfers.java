// jars: h2.jar
// spread
// The H2 database in memory, with a connection for each thread and contended transactions.
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;

public class H2Transfers {
    private static final String URL = "jdbc:h2:mem:bank;LOCK_TIMEOUT=100000";

    public static void main(String[] args) throws Exception {
        try (Connection connection = DriverManager.getConnection(URL); Statement statement = connection.createStatement()) {
            statement.execute("create table accounts(id int primary key, balance bigint) as select x, 1000 from system_range(0, 9)");
            Elsewhere.inThreads(3, id -> {
                try (Connection own = DriverManager.getConnection(URL);
                        PreparedStatement add = own.prepareStatement("update accounts set balance = balance + ? where id = ?")) {
                    own.setAutoCommit(false);
                    for (int transfer = 0; transfer < 30; transfer++) {
                        for (int side = 0; side < 2; side++) {
                            add.setInt(1, (side * 2 - 1) * (transfer + id));
                            add.setInt(2, side * 5 + (transfer + id) % 5);
                            add.executeUpdate();
                        }
                        own.commit();
                    }
                }
            });
            try (ResultSet rows = statement.executeQuery("select id, balance from accounts order by id")) {
                while (rows.next()) {
                    System.out.println(rows.getInt(1) + ": " + rows.getLong(2));
                }
            }
        }
    }
}
