<?php
$facts = json_decode(file_get_contents(__DIR__ . '/../site.json'));
define('DB_HOST', "localhost:$facts->socket");
define('DB_NAME', 'test');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('WP_HOME', "http://127.0.0.1:$facts->port");
define('WP_SITEURL', WP_HOME);
define('WP_DEFAULT_THEME', 'twentytwentytwo');
// It asks nobody for updates or anything else.
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
