<?php
// Installs WordPress, and publishes the articles. WordPress itself makes their pictures lazy and responsive.
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
function wp_install_defaults() {}
require __DIR__ . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

$author = wp_install('The Fern Courier', 'annabel', 'annabel@example.org', false, '', wp_slash($facts->password))['user_id'];
update_option('show_avatars', 0);
$pictures = array_map(
    fn($article) => media_handle_sideload(['name' => basename($article->picture), 'tmp_name' => $article->picture]),
    $facts->articles,
);
$figure = fn($picture) => sprintf(
    '<!-- wp:image --><figure class="wp-block-image"><img src="%s" class="wp-image-%d" alt=""></figure><!-- /wp:image -->',
    wp_get_attachment_url($picture), $picture,
);
foreach ($facts->articles as $number => $article) {
    $blocks = array_map(fn($text) => "<!-- wp:paragraph --><p>$text</p><!-- /wp:paragraph -->", $article->paragraphs);
    array_splice($blocks, 4, 0, $figure($pictures[($number + 5) % count($pictures)]));
    $blocks[] = '<!-- wp:gallery --><figure class="wp-block-gallery has-nested-images columns-3 is-cropped">'
        . implode(array_map($figure, array_slice($pictures, 0, 6))) . '</figure><!-- /wp:gallery -->';
    $blocks[] = '<!-- wp:latest-posts {"displayFeaturedImage":true,"postLayout":"grid","postsToShow":6} /-->';
    $post = wp_insert_post([
        'post_title' => "$article->title returns to the valley", 'post_content' => implode($blocks),
        'post_status' => 'publish', 'post_author' => $author, 'post_date' => sprintf('2025-%02d-01', $number + 1),
    ]);
    set_post_thumbnail($post, $pictures[$number]);
    wp_insert_comment(['comment_post_ID' => $post, 'comment_author' => 'A reader', 'comment_content' => 'Good news.']);
}
